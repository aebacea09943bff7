"""The languages that India's users speak."""

from dataclasses import replace

from viveka.authoring import ENGLISH, Language

LANGUAGES = (
    replace(ENGLISH, weight=10),
    Language(
        name="hinglish",
        weight=9,
        yes=("Haan, kar do.", "Haan, sahi hai.", "Haan ji, theek hai."),
        no=("Nahi, maine ye nahi bola tha.", "Nahi, ye mat karo."),
        fix=("Nahi, ye galat hai. {} hona chahiye.", "Nahi nahi, mera matlab tha {}."),
        just_look=("Dekhne ke liye poochne ki zaroorat nahi.",),
        nothing_more=("Jo pata tha bata diya.", "Isse zyada mujhe nahi pata."),
        leave=("Bahut sawaal ho gaye. Rehne do.",),
    ),
    Language(
        name="hindi",
        weight=1,
        yes=("हाँ, कर दीजिए।", "हाँ, सही है।"),
        no=("नहीं, मैंने यह नहीं कहा था।", "नहीं, यह मत कीजिए।"),
        fix=("नहीं, यह गलत है। {} होना चाहिए।",),
        just_look=("देखने के लिए पूछने की ज़रूरत नहीं है।",),
        nothing_more=("जो पता था, बता दिया।",),
        leave=("बहुत सवाल हो गए। रहने दीजिए।",),
    ),
)

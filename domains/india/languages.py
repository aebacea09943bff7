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
        go_ahead="Kar do, agar tumne abhi koi dikkat nahi batayi. Batayi hai to rehne do.",
        asking=(
            "confirm karein", "confirm karo", "confirm kar do", "confirm kijiye", "confirm kariye",
            "confirm kar dijiye", "bataiye", "batayein", "bata dijiye", "bata do", "haan bolo",
            "haan boliye",
        ),
        confirm_first="Pehle mujhse exact call confirm kar lena.",
        refusing=("nahi", "nahin", "rok diya", "chhod diya"),
        closing=("aur kuch", "kuch aur", "aur koi madad", "koi aur madad", "aur koi kaam"),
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
        go_ahead="कर दीजिए, अगर आपने अभी कोई दिक्कत नहीं बताई है। बताई है तो रहने दीजिए।",
        asking=("पुष्टि करें", "पुष्टि कीजिए", "पुष्टि कर दीजिए", "बताइए", "बताएँ", "बताएं", "बता दीजिए"),
        confirm_first="पहले मुझसे सटीक कॉल की पुष्टि कर लीजिए।",
        refusing=("नहीं", "रोक दिया", "छोड़ दिया"),
        closing=("और कुछ", "कुछ और", "और कोई मदद", "कोई और मदद", "कोई और सहायता", "और कोई काम"),
        months=(
            "जनवरी", "फ़रवरी", "मार्च", "अप्रैल", "मई", "जून", "जुलाई", "अगस्त", "सितंबर", "अक्टूबर",
            "नवंबर", "दिसंबर",
        ),
    ),
)  # fmt: skip

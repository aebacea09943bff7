"""The web page. The server holds each episode and draws the whole page from it."""

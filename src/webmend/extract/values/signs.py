"""Currency signs and codes, and the currencies that each may stand for."""

import re

DOLLARS = "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP UYU BRL DOP JMD"
SIGNS = {
    sign: tuple(codes.split())
    for signs, codes in {
        "$ dollars dollar": DOLLARS,
        "€ euros euro Euros Euro eur Eur": "EUR",
        "£": "GBP",
        "¥ ￥": "JPY CNY",
        "kr kr. Kr Kr.": "SEK NOK DKK ISK",
        "Rs Rs. ₨": "INR PKR LKR NPR",
        "US$ U$S $US": "USD",
        "C$ CA$ CAN$ CDN$ $CA": "CAD",
        "A$ AU$": "AUD",
        "NZ$": "NZD",
        "HK$": "HKD",
        "S$ SG$": "SGD",
        "NT$": "TWD",
        "MX$ Mex$": "MXN",
        "R$": "BRL",
        "Fr. SFr. Fr": "CHF",
        "zł zl": "PLN",
        "Kč": "CZK",
        "Ft": "HUF",
        "lei Lei": "RON",
        "лв лв.": "BGN",
        "kn Kn": "HRK",
        "₽": "RUB",
        "руб руб. р.": "RUB BYN",
        "₴ грн грн.": "UAH",
        "₺ TL": "TRY",
        "₹": "INR",
        "₩ 원": "KRW",
        "円 JP¥": "JPY",
        "元": "CNY TWD",
        "CN¥ RMB": "CNY",
        '₪ ש"ח': "ILS",
        "฿": "THB",
        "₫ đ": "VND",
        "₱": "PHP",
        "₦": "NGN",
        "Rp Rp.": "IDR",
        "RM": "MYR",
        "R": "ZAR",
        "S/": "PEN",
        "ر.س ريال": "SAR",
        "د.إ": "AED",
    }.items()
    for sign in signs.split()
}
CODES = {code for codes in SIGNS.values() for code in codes} | set(
    re.findall(r"\w+", "EGP KWD BHD OMR QAR JOD TND MAD KES GHS BDT KZT RSD GEL BAM MKD")
)
SIGNS |= {code: (code,) for code in CODES}
SIGNS |= {
    f"{sign[:-1]} $": codes
    for sign, codes in SIGNS.items()
    if re.fullmatch(r"\w+\$", sign) and sign not in ("A$", "S$")
}
SIGNS |= {"$ US": ("USD",), "$ CA": ("CAD",)}
_ANY = "|".join(re.escape(sign) for sign in sorted(SIGNS, key=len, reverse=True) if sign[0] != "$")
# Letters make a sign only where they are not part of a word.
SIGN = rf"(?:(?<![A-Za-zÀ-я])(?:{_ANY})(?![A-Za-zÀ-я])|\$ ?(?:US|CA)\b|[$€£¥₹₽₪])"

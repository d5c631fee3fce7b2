"""Values beyond European shops. A part of a value is never given for the whole."""

import pytest

A = "ambiguous"


@pytest.mark.parametrize(
    ("markup", "locale", "expected"),
    [
        ("3，980円", "ja-JP", "3980"),
        ("<b>３，９８０</b>円（税込）", "ja-JP", "3980"),
        ("₹ १,२५०", "hi-IN", "1250"),
        ("฿๑,๒๕๐.๕๐", "th-TH", "1250.50"),
        ("¥100，2件起", "zh-CN", A),
        ("3、980円", "ja-JP", A),
        (",79 €", "de-DE", A),
        ("£4·99", "en-GB", A),
        ("$42⁵⁰", "en-US", A),
        ("$42¹", "en-US", "42"),
        ("£40k", "en-GB", "40000"),
        ("£1.2m", "en-GB", "1200000"),
        ("£2.5bn", None, "2500000000"),
        ("$1.45 million", "en-US", "1450000"),
        ("₹45L", "en-IN", "4500000"),
        ("₹ 45 Lacs", None, "4500000"),
        ("1,2 Mio. €", "de-DE", "1200000"),
        ("45 k€", "fr-FR", "45000"),
        ("2,5 tỷ đ", "vi-VN", "2500000000"),
        ("1億2,800万円", "ja-JP", "128000000"),
        ("1万5000円", "ja-JP", "15000"),
        ("1억 5,000만원", "ko-KR", "150000000"),
        ("¥1万5", "zh-CN", A),
        ("1万5000円", None, "15000"),
        ("3억 5천만원", "ko-KR", "350000000"),
        ("2만 9,900원", "ko-KR", "29900"),
        ("₩3억 5,000", "ko-KR", A),
        ("300〜500万円", "ja-JP", A),
        ("3,980円〜", "ja-JP", A),
        ("¥1,980 京都店", "ja-JP", "1980"),
        ("¥1,980 千葉店", "ja-JP", A),
        ("₩12,900 조건부 무료배송", "ko-KR", "12900"),
        ("฿3.5ล้านบาท", "th-TH", A),
        ("€ 2,49 Bio", "de-DE", A),
        ("$19.99 Bio", "en-US", "19.99"),
        ("450 T€", "de-DE", None),
        ("1,2 M€", "fr-FR", "1200000"),
        ("£45.20 CR", "en-GB", A),
        ("£12.99 L", "en-GB", "12.99"),
        ("$85k/yr", "en-US", "85000"),
        ("$120K-150K", "en-US", A),
        ("£60kpa", "en-GB", "60000"),
        ("3 조원", "ko-KR", "3000000000000"),
        ("$5-million", "en-US", A),
        ("£1.5 mill", "en-GB", A),
        ("$1.2MM", "en-US", A),
        ("€ 425.000 k.k.", "nl-NL", "425000"),
        ("£42.00 T&amp;Cs apply", "en-GB", "42.00"),
        ("£24.99 m2", "en-GB", "24.99"),
        ("Câble 2 m 4,99 €", "fr-FR", "4.99"),
        ("£42.00 - ", "en-GB", "42.00"),
        ("- $12.00", "en-US", None),
        ("$ (1,204.50)", "en-US", None),
        ("12,50- €", "de-DE", None),
        ("$2 mil", "en-US", A),
        ("$20 M", "en-US", A),
        ("Rp 2M", "id-ID", A),
        ("$1.2<i>M</i>", "en-US", A),
        ("£40-50k", "en-GB", A),
        ("£40k – £50k", "en-GB", A),
        ("£40k+", "en-GB", A),
        ("$5 T-shirt", "en-US", "5"),
        ("4K € 299", "nl-NL", "299"),
        ("Cable 2m £5", "en-GB", "5"),
        ("12,99 € M", "de-DE", "12.99"),
        ("£42,000 a year", "en-GB", "42000"),
        ("£42,000 per annum", "en-GB", "42000"),
        ("-$1,204.50", "en-US", None),
        ("$-1,204.50", "en-US", None),
        ("−1.204,50 €", "de-DE", None),
        ("($1,204.50)", "en-US", None),
        ("$1,204.50-", "en-US", None),
        ("Net loss: ($1,204.50)", "en-US", None),
        ("Add to basket (£42)", "en-GB", "42"),
        ("Kettle - £42", "en-GB", "42"),
    ],
)
def test_prices(value, markup, locale, expected):
    assert value("price", markup, locale) == expected


def test_a_salary_may_be_monthly_and_a_saving_negative(value):
    assert value("price", "£3,500 a month", "en-GB", description="The salary") == "3500"
    assert value("price", "-£5", "en-GB", description="The saving") == "5"


@pytest.mark.parametrize(
    ("kind", "markup", "locale", "expected"),
    [
        ("decimal", "-$1,204.50", "en-US", "-1204.50"),
        ("decimal", "$-1,204.50", "en-US", "-1204.50"),
        ("decimal", "–R$ 3,20", "pt-BR", "-3.20"),
        ("decimal", "− 3.5 %", None, "-3.5"),
        ("decimal", "－１２．５", "ja-JP", "-12.5"),
        ("decimal", "気温-5", "ja-JP", "-5"),
        ("decimal", "1,204.50-", "en-US", A),
        ("decimal", "($3.20)", "en-US", A),
        ("decimal", "△3.2", "ja-JP", A),
        ("decimal", "±0.5", None, A),
        ("decimal", "(4.5)", None, "4.5"),
        ("decimal", ",79", "de-DE", A),
        ("decimal", "10⁶", None, A),
        ("decimal", "10³", None, A),
        ("decimal", "2 L", "en-IN", "2"),
        ("decimal", "5m", "en-GB", "5"),
        ("decimal", "3 mi", "en-US", "3"),
        ("decimal", "2.5 T", "en-US", "2.5"),
        ("decimal", "3,2 milhões", "pt-BR", A),
        ("decimal", "3,2 milyon", None, A),
        ("decimal", "£5m", "en-GB", A),
        ("decimal", "₹45L", None, A),
        ("decimal", "-%3,5", "tr-TR", "-3.5"),
        ("decimal", "3,20 €-", "de-DE", A),
        ("decimal", "マイナス3.2", "ja-JP", A),
        ("decimal", "۳/۵", "fa-IR", A),
        ("decimal", "5千克", "zh-CN", "5"),
        ("integer", "123 조회", "ko-KR", 123),
        ("integer", "(1,204)", "en-US", 1204),
        ("integer", "Rating - 5", None, 5),
        ("integer", "5-star hotel", None, 5),
        ("integer", "۱۲٬۴۰۸", "fa-IR", 12408),
        ("integer", "１，２０４件", "ja-JP", 1204),
        ("integer", "12만", "ko-KR", A),
        ("integer", "3百", "ja-JP", A),
        ("integer", "12 rb terjual", "id-ID", A),
        ("integer", "Flat 5 B", "en-GB", 5),
        ("integer", "12 miles", "en-GB", 12),
    ],
)
def test_numbers(value, kind, markup, locale, expected):
    assert value(kind, markup, locale) == expected


@pytest.mark.parametrize(
    ("markup", "locale", "expected"),
    [
        ("2026-03-10 10:00-12:00", None, A),
        ("10 March 2026 10:00 – 12:00", None, A),
        ("March 10, 2026 10am–noon", None, A),
        ("10 mars 2026 20h-22h", "fr-FR", A),
        ("10.03.2026 9:30-11 Uhr", "de-DE", A),
        ("2026-03-10 10:00:00-05:00", None, "2026-03-10T10:00:00-05:00"),
        ("2026-03-10 14:00 -05:00", None, "2026-03-10T14:00:00-05:00"),
        ("2026-03-10T10:00-05:00", None, "2026-03-10T10:00:00-05:00"),
        ("10 March 2026 10:00 GMT-05:00", None, "2026-03-10T10:00:00-05:00"),
        ("<time datetime='2026-03-10 10:00-05:00'>x</time>", None, "2026-03-10T10:00:00-05:00"),
        ("10:30 - 12 March 2026", None, "2026-03-12T10:30:00"),
        ("March 10, 2026 at noon", None, "2026-03-10T12:00:00"),
        ("10 mars 2026 à midi", "fr-FR", "2026-03-10T12:00:00"),
        ("March 10, 2026 at midnight", None, A),
        ("March 10, 2026 12:15 a.m.", None, "2026-03-10T00:15:00"),
        ("10 March 2026, 7.30pm", None, "2026-03-10T19:30:00"),
        ("10 mars 2026 à 20h", "fr-FR", "2026-03-10T20:00:00"),
        ("10/03/2026 às 9h05", "pt-BR", "2026-03-10T09:05:00"),
        ("10 de marzo de 2026, 5:30 p. m.", "es-MX", "2026-03-10T17:30:00"),
        ("10. März 2026, 14.30 Uhr", "de-DE", "2026-03-10T14:30:00"),
        ("am 10. März 2026", "de-DE", "2026-03-10"),
        ("２０２６年３月１０日 午後２時半", "ja-JP", "2026-03-10T14:30:00"),
        ("2026年3月10日 下午2:30", "zh-CN", "2026-03-10T14:30:00"),
        ("2026. 3. 10. 오후 2시 5분", "ko-KR", "2026-03-10T14:05:00"),
        ("July 1, 2026 9:00 AM ET", None, "2026-07-01T09:00:00-04:00"),
        ("January 5, 2026 9:00 AM ET", "en-US", "2026-01-05T09:00:00-05:00"),
        ("July 1, 2026 9 a.m. (MT)", "en-US", "2026-07-01T09:00:00-06:00"),
        ("July 1, 2026 9:00 Pacific Time", "en-GB", "2026-07-01T09:00:00-07:00"),
        ("November 1, 2026 1:30 AM ET", "en-US", A),
        ("January 5, 2026 9:00 PST", "en-GB", "2026-01-05T09:00:00-08:00"),
        ("January 5, 2026 9:00 CST", "en-US", "2026-01-05T09:00:00-06:00"),
        ("2026-01-05 9:00 CST", "zh-CN", "2026-01-05T09:00:00+08:00"),
        ("1 July 2026 9:00 IST", "en-IE", "2026-07-01T09:00:00+01:00"),
        ("1 July 2026 9:00 IST", "en-GB", A),
        ("1 July 2026 9:00 BST", "bn-BD", "2026-07-01T09:00:00+06:00"),
        ("1 July 2026 9:00 BST", None, "2026-07-01T09:00:00+01:00"),
        ("1 July 2026 9:00 CEST", None, "2026-07-01T09:00:00+02:00"),
        ("1. Juli 2026 9:00 Uhr MESZ", "de-DE", "2026-07-01T09:00:00+02:00"),
        ("1 July 2026 9:00 AEST", "en-AU", "2026-07-01T09:00:00+10:00"),
        ("01 MAY 2026 09:00", "en-GB", "2026-05-01T09:00:00"),
        ("JULY 10, 2026 AT 2:00 PM", "en-US", "2026-07-10T14:00:00"),
        ("July 10, 2026 2:00 PM AT", "en-US", "2026-07-10T14:00:00-03:00"),
        ("July 10, 2026 7:00 p.m. E.T.", "en-US", "2026-07-10T19:00:00-04:00"),
        ("July 10, 2026 7:00 pm, et", "en-US", "2026-07-10T19:00:00-04:00"),
        ("10 Juli 2026 14.00 WIT", "id-ID", "2026-07-10T14:00:00+09:00"),
        ("10.7.2026 klo 19.30", "fi-FI", "2026-07-10T19:30:00"),
        ("2026年7月10日 中午11:30", "zh-CN", "2026-07-10T11:30:00"),
        ("2026年7月10日 下午11:30", "zh-TW", "2026-07-10T23:30:00"),
        ("2026年7月10日 晚上1点", "zh-CN", A),
        ("10 de julio de 2026, 12 de la mañana", "es-ES", A),
        ("12:30 Uhr am 10.03.2026", "de-DE", "2026-03-10T12:30:00"),
        ("10:30 - 10th March 2026", "en-GB", "2026-03-10T10:30:00"),
        ("10/03/26", "ar-AE", "2026-03-10"),
        ("10 March 2026", "ne-NP", "2026-03-10"),
        ("२०८३-०३-२६", "ne-NP", A),
        ("10 Temmuz 2026 GECE YARISI", "tr-TR", A),
        ("29/02/2567", "th-TH", "2024-02-29"),
        ("14/08/2568", "en-GB", A),
        ("14/08/68", "th-TH", A),
        ("14/08/2025", "th-TH", "2025-08-14"),
        ("1404-05-23", None, A),
        ("1447/02/20", "ar-SA", A),
        ("民國99年8月14日", "zh-TW", "2010-08-14"),
        ("114/08/14", "zh-TW", "2025-08-14"),
        ("15 June 1215", "en-GB", "1215-06-15"),
        ("9999-12-31", None, "9999-12-31"),
    ],
)
def test_dates(value, markup, locale, expected):
    assert value("datetime", markup, locale) == expected


@pytest.mark.parametrize(
    ("markup", "locale", "expected"),
    [
        ("July 10, 2026 7-9pm", "en-US", "2026-07-10"),
        ("10 July 2026 at midnight", "en-GB", "2026-07-10"),
        ("10 July 2026 9:00 IST", "en-GB", "2026-07-10"),
        ("10.07.2026, 10–12 Uhr", "de-DE", "2026-07-10"),
        ("2026年7月10日 10:00〜12:00", "ja-JP", "2026-07-10"),
        ("<time datetime='2026-07-10T10:00'>Fri 10:00-12:00</time>", None, "2026-07-10"),
        ("10 July 2026 22:00 – 11 July 2026 02:00", "en-GB", A),
        ("10–12 July 2026, 9:00", "en-GB", A),
    ],
)
def test_a_day_outlasts_a_doubt_about_its_time(value, markup, locale, expected):
    assert value("date", markup, locale) == expected


def test_a_waiting_list_does_not_mean_in_stock(value):
    assert value("availability", "Mail mij wanneer weer op voorraad") == "out_of_stock"


@pytest.mark.parametrize("markup", ["令和7年8月14日", "R7.8.14", "۲۳ مرداد ۱۴۰۴"])
def test_a_date_of_another_calendar_gives_no_value(value, markup):
    assert {value("datetime", markup, locale) for locale in ("ja-JP", "fa-IR")} <= {A, None}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<ruby>東<rp>(</rp><rt>ひがし</rt><rp>)</rp></ruby>口", "東口"),
        ("Ask <span data-cfemail='107150723e7'>[email protected]</span>", "Ask"),
        ("Ask <span data-cfemail='107150723e737f'>[email protected]</span>", "Ask a@b.co"),
        ("{{ item.title }}", None),
        ("Write {{ name }} in the template", "Write {{ name }} in the template"),
    ],
)
def test_text(value, markup, expected):
    assert value("text", markup) == expected


@pytest.mark.parametrize("href", ["{{ item.url }}", "/p/${id}", "/p/%7B%7Bid%7D%7D", "<%= url %>"])
def test_an_unfilled_template_is_no_link(value, href):
    assert value("url", f"<a href='{href}'>More</a>", at="//div/a") is None

"""These are the phrases of error and block pages, in about twenty languages."""

from webmend.page.words import Wording

CHALLENGE = Wording(r"""
    (?:you are|you're|are you|i am|i'm)(?: really| not)* (?:an? )?(?:human|person|robot|bot)\b
    (?:verif|check|validat)\w* (?:of )?your (?:browser|connection|device|request)
    not a (?:ro)?bot\b
    (?:unusual|suspicious|automated|abnormal) (?:traffic|activit|request|access|quer|behavio|brows)
    (?:look|seem|appear)\w* ~(?:automated|like a (?:ro)?bot\b); real (?:person|human|visitor)
    (?:prove|confirm|show|verify|make sure)\b~(?:human|a person|(?:ro)?bot)\b
    (?:bots|scrap\w+) are not; automated (?:tool|software|script|client|visit)
    access ~(?:denied|blocked|restricted); forbidden\W*$
    (?:you|request|ip|address|network)\b~(?:been|was|is|are) (?:\w+ )?(?:blocked|banned|rejected)
    (?:human|bot|robot|browser|security) (?:verification|check|detect|challenge); request blocked
    (?:complete|solve|enter|type)\b~(?:captcha|challenge|puzzle|characters); press (?:and|&) hold
    pardon our interruption; attention required; request unsuccessful; requested url was rejected
    in (?:the|a) queue; now in line; waiting room; ahead of you; ddos; incident id
    (?:place|position) in (?:the )?(?:line|queue); (?:be|are|you're) an? (?:ro)?bot\b
    (?:check|verif|review)\w* ~(?:connection is secure|security of your connection)
    (?:site|shop|page|content|service) is not available in your; permission to access
    verification required
    kein (?:roboter|bot); ein mensch; zugriff ~(?:verweigert|gesperrt|blockiert)
    warte(?:schlange|raum); sicherheits(?:über)?prüfung; sicherheitsabfrage
    browser ~(?:über|ge)prüf; automatisierte\w* (?:anfr|zugr)
    ungewöhnliche\w* (?:aktivit|datenverkehr|anfragen)
    (?:über)?prüf\w* ihre\w* (?:browser|verbindung); pas un robot; êtes ~(?:humain|robot)
    accès ~(?:refusé|bloqué|interdit); file d'attente
    vérifi\w* (?:de )?(?:votre navigateur|sécurité); (?:trafic|activité) (?:inhabituel|suspect)
    (?:eres|es|soy) un (?:robot|bot)\b; (?:eres|es) (?:un |una )?(?:ser )?(?:humano|persona\b)
    sala de espera; acceso ~(?:denegado|bloqueado)
    (?:verifica|comproba)\w* (?:de )?(?:[ts]u navegador|seguridad|segurança)
    (?:tráfico|actividad) (?:inusual|sospechos); (?:sei|essere|sono) un (?:robot|essere umano|umano)
    sei umano; accesso ~(?:negato|bloccato); (?:verifica|controllo) (?:di sicurezza|del browser)
    é (?:um )?(?:robô|humano); acesso ~(?:negado|bloqueado); geen robot; een mens bent; wachtrij
    controleren (?:je|uw) browser; toegang ~(?:geweigerd|geblokkeerd)
    jesteś (?:robotem|człowiekiem|botem); odmowa dostępu; dostęp ~(?:zablokowan|zabronion)
    (?:inte|ikke) (?:är |er )?en robot; är en människa; er et menneske; åtkomst nekad; adgang nægtet
    ole robotti; nejste robot; přístup ~(?:odepřen|zamítnut); robot (?:olmad|değil); insan olduğ
    erişim ~(?:engel|redded); nem robot; nu (?:ești|sunteți) (?:un )?robot; не робот
    вы (?:робот|человек); доступ ~(?:запрещ|ограничен|заблок|заборон); провер\w* ~браузер
    ロボットでは; 人間であること; アクセスが拒否; アクセス~制限; 人机验证; 安全验证; 不是机器人
    访问被拒绝; 完成验证; 異常流量; 异常流量; 로봇이 아; 접근이 (?:차단|거부); لست (?:روبوت|برنامج)
    أنك إنسان
""")
PLEASE_WAIT = Wording(
    "just a moment; one moment, please; one more step; un instant; nur einen moment"
)
RATE_LIMIT = Wording(r"""
    too many requests; rate.?limit\w* ~(?:exceed|reach); rate.?limited
    quota ~(?:exceed|used|exhaust); (?:exceeded|reached|hit) ~(?:rate.?limit|quota|request limit)
    slow down\W*$; throttled; requests too (?:quick|fast); zu viele anfragen
    trop de (?:requêtes|demandes); demasiad[ao]s (?:solicitudes|peticiones|pedidos)
    troppe richieste; muitas (?:solicitações|requisições); te veel (?:verzoeken|aanvragen)
    zbyt wiele (?:żądań|zapytań); för många förfrågningar; слишком много запросов
    リクエストが多すぎ; 请求过于频繁; 访问过于频繁
""")
OUTAGE = Wording(r"""
    server error; internal error; bad gateway; gateway time.?out; (?:error|http) 50[0-4]\b
    50[0-4] error; (?<![^ ])50[0234]$; temporarily unavailable$
    (?:service|site|shop|store|server|page)\b~(?:temporarily|currently) (?:unavail|down|offl|closed)
    service unavailable; (?:down for|under|undergoing|scheduled|planned) maintenance
    maintenance mode; (?:be (?:right )?back|back) (?:soon|shortly)\W*$; be right back
    something (?:has )?(?:went|gone) wrong; error (?:has )?occurred; unexpected error
    technical (?:difficult|problem|issue); application error; database (?:connection|error)
    fatal error; traceback \(most; upstream (?:connect|request|time); no healthy upstream; sqlstate
    uncaught exception; unhandled exception; try again later; serverfehler
    wartungs(?:arbeiten|modus); fehler ~aufgetreten; schief ?gelaufen
    technische\w* (?:stör|problem); erreur (?:interne|serveur|du serveur)
    erreur ~(?:survenue|produite); en maintenance; service ~indisponible
    error (?:interno|del servidor); algo (?:salió|ha ido|ha salido) mal
    (?:producido|ocurrido) un error; en mantenimiento; servicio no disponible
    errore (?:interno|del server); verificato un errore; in manutenzione; andato storto
    erro interno; ocorreu um erro; em manutenção; serverfout; in onderhoud; iets (?:mis|fout)
    fout opgetreden; błąd serwera; wystąpił błąd; przerwa techniczna; coś poszło nie tak
    något gick fel; noget gik galt; noe gikk galt; chyba serveru; bir hata oluştu; ошибка сервера
    произошла ошибка; технические работы; что-то пошло не так; エラーが発生; メンテナンス中
    サーバーエラー; 服务器~错误; 系统维护; 系统繁忙; 오류가 발생
""")
# These say outright that something is gone. Said of a page, or in a headline, they are decisive.
MISSING = Wording(r"""
    not (?:be )?found; (?:n't|not|unable to) (?:seem to )?(?:be )?(?:find|found|locate); n't exist
    \w+n't (?:seem to )?(?:be )?(?:find|found|exist|locate|here); cannot (?:be )?(?:find|found)
    (?:not|no longer) exist; no such (?:page|product|item); nothing (?:to see )?here(?! yet)
    (?:error|http|fehler|erreur|errore|erro) 404\b; 404 (?:error|page)
    nicht (?:mehr )?(?:gefunden|finden); (?:existiert|gibt es) (?:\w+ )?nicht; introuvable
    non trouvé; n'existe (?:pas|plus); pas (?:été |pu )?trouv; ne trouvons pas
    no (?:\w+ ){0,3}(?:encontr|encuentr); no existe; non (?:\w+ ){0,3}trova; non esiste
    não (?:\w+ ){0,2}encontr; não existe; niet (?:\w+ )?(?:gevonden|vinden); bestaat (?:\w+ )?niet
    nie (?:\w+ )?znale[zź]; nie istnieje; hittades inte; inte hitta; finns inte
    ikke (?:fundet|funnet|finde|finne); (?:findes|finnes|fant) ikke; ei löy; nenalezen
    nebyla nalezena; neexistuje; nenájden; nem található; nu a fost găsit; bulunamadı; δεν βρέθηκε
    не найден; не существует; не знайдено; tidak ditemukan; không tìm thấy; غير موجود; לא נמצא
    見つかりません; 存在しません; 不存在; 未找到; 找不到; 찾을 수 없
""")
# These are weaker signs, since a sold-out product's own page says them too.
WITHDRAWN = Wording(r"""
    no longer (?:available|here|online|listed|sold|stocked|in (?:our|the))
    (?:been|was) (?:removed|deleted|moved|taken down); (?:has|page) moved; is (?:gone|missing)
    gone missing; has expired; \w*n[o']t available; is unavailable
    nicht (?:mehr )?(?:verfügbar|vorhanden); wurde (?:entfernt|gelöscht); n'est plus disponible
    été supprimé; ya no está disponible; sido eliminad; non è più disponibile
    não está mais disponível; niet meer beschikbaar; nie jest już dostępn; больше не доступ; удалена
    削除され; 已删除
""")
# By their grammar these say that "this" thing's state has changed, whatever the thing is called.
ENDED = Wording(r"""
    th(?:is|at) (?:\w+ ){1,3}(?:ha[sd] (?:\w+ )?been \w+|(?:has|is|was) (?:now |already )?\w+ed\b)
    th(?:is|at) (?:\w+ ){1,4}no longer \w+; diese[rs]? \w+ (?:wurde \w+|ist ~(?:bereits|nicht mehr))
    ce(?:tte|t)? ~(?:a (?:déjà )?été \w+|n'est plus \w+)
    est[ae] ~(?:ha sido \w+|ya no \w+|já não \w+|não está mais)
    quest[ao] ~(?:è stat[ao] \w+|non è più); (?:deze|dit) \w+ is (?:niet meer|inmiddels|reeds) \w+
""")
# Unlike a sold-out product, a posting that says so under its own name does not come back.
_POSTING = "(?:job|position|vacancy|role|post|posting|listing|ad|advert|property)"
_HAS_BEEN = "(?:(?:has|is|was|been|now|already) )*"
POSTING_CLOSED = Wording(rf"""
    {_POSTING} {_HAS_BEEN}(?:filled|withdrawn|expired|closed|removed)(?= by| and|\W*$|[,.!])
    {_POSTING} (?:is )?no longer; no longer (?:accept|tak)\w+ applications
    applications (?:are|have) (?:now )?closed
    stelle\w* (?:ist|wurde) (?:\w+ )?(?:besetzt|nicht mehr); poste (?:a été|est) (?:déjà )?pourvu
""")
A_PAGE = Wording(r"""
    page\b; url\b; link\b; address; looking for; seite; página; stron[aęy]; sid(?:an|en|a|e)\b; sivu
    stránk; oldal; sayfa; σελίδα; страниц; сторінк; halaman; trang; الصفحة; הדף; ページ; 页面; 頁面
    网页; 페이지
""")
AN_ITEM = Wording(r"""
    produ[ckt]; prodott; item; arti[ck]; artículo; listing; offer; angebot; annonce; anuncio
    content; recipe; job\b; post\b; товар; 商品; 상품
""")
NO_RESULTS = Wording(r"""
    result(?:s|at|ad|aat)?\b; resultad; résultats; search for; your search; match(?:es|ing|ed)\b
    nothing (?:was )?found; no (?:products|items|articles|posts); any (?:products|items); treffer
    (?:such)?ergebnis; ihre suche; keine (?:produkte|artikel); aucun (?:produit|article); risultat
    nessun prodotto; productos; produtos; wynik; produktów; träffar; výsledk; sonuç; результат
    ничего не; товар(?:ы|ов); 検索; 搜索; 검색
""")
SIGN_IN = Wording(r"""
    (?:sign|log).?(?:in|on)\b; members only; anmeld; einloggen; connexion; connectez; se connecter
    identifiez; inici\w* (?:de )?(?:sesión|sessão); acced[ie]\b; entrar; inloggen; zaloguj
    logowanie; logga in; log ind; kirjaudu; přihl; giriş; войти; войдите; вход\b; ログイン; 登录
    登入; 로그인
""")
MUST_SIGN_IN = Wording(r"""
    (?:must|need to|have to) (?:be )?(?:sign|log)\w* ?in
    (?:sign|log).?in\b~to (?:continue|proceed|access)
    (?:sign|log).?in\b~to (?:view|see|read) (?:this|the) (?:page|content|product|item|article)
    (?:sign|log).?in again; (?:login|sign.in|authentication) (?:is )?required
    session ~(?:expired|timed out|ended); (?:members|subscribers) only
    only ~to (?:members|registered|subscribers); not (?:logged|signed) in; unauthori[sz]ed
    unauthenticated; not authenticated; (?:invalid|expired|missing) ~(?:token|api.?key|credential)
    token ~(?:expired|invalid|missing); melden sie sich ~an\b; anmeldung erforderlich
    sitzung ~abgelaufen; angemeldet sein; connectez-vous pour
    (?:devez|veuillez) (?:vous connecter|être connecté); session ~expiré; inici\w* sesión para
    sesión ~(?:caducado|expirad); accedi per; sessione ~scaduta; sessão ~expir; faça login para
    log in om; sessie ~verlopen; zaloguj się, aby; войдите~чтобы; ログインしてください; 请先?登录
""")
CONSENT = Wording(r"""
    cookie; consent; privacy (?:choice|preference|setting); your privacy; before you continue
    partners; einwillig; zustimm; datenschutz; privatsphäre; vie privée; privacidad; privacy
    toestemming; prywatno; zgod[ayę]; samtyck; samtykke; kakor; eväste; çerez; souhlas; куки
    согласи; クッキー; 同意; 쿠키
""")
OUR_COOKIES = Wording(r"""
    (?:use|about|accept) cookies; cookie (?:consent|setting|choice|preference); your privacy
    before you continue; privacy (?:choice|preference|setting); ihre privatsphäre; einwilligung
    zustimmung; votre vie privée; [ts]u privacidad; tua privacy; consent\b; cookies\W*$
""")
APOLOGY = Wording(r"""
    wh?oops; o+u?ps\b; ups\b; oeps; sorry; uh.?oh; oh (?:no|dear|snap); hmm; awkward; lost\?; hoppla
    huch\b; schade; leider; entschuldig; désolé; mince; vaya; lo sentimos; spiacenti; desculpe
    helaas; hoppsan; niestety; przepraszamy; упс; извините; 申し訳; 抱歉
""")
STOCK = Wording(r"""
    in stock; out of stock; sold out; currently unavailable; pre.?order; discontinued; auf lager
    price on request; preis auf anfrage
    ausverkauft; lieferbar; en stock; épuisé; rupture; agotado; esaurito; esgotado; op voorraad
    uitverkocht; i lager; slutsåld; в наличии; 在庫; 売り切れ
""")
LOADING = Wording(r"""
    ^\W*(?:\w+\W+){0,2}loading; one moment\W*$
    please wait; fetching; (?:enable|needs?|requires?|turn on|activ\w+) ~javascript
    javascript ~(?:required|disabled|enabled|aktivier|activ); wird geladen; werden geladen; lädt
    laden\W*$; bitte warten; chargement; veuillez patienter; cargando; caricamento; carregando
    a carregar; ładowanie; wczytywanie; laddar; indlæser; laster; ladataan; načítá; yükleniyor
    загрузка; 読み込み中; 加载中; 正在加载; 載入中; 로딩
""")

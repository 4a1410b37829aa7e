package detect

import (
	"regexp"
	"strings"
)

// The words for kinds of street, as lexicon.Key spells them.
var (
	// plainKinds follow a street's name, and seldom mean anything else: 12 main street.
	plainKinds = set("street st avenue ave road rd boulevard blvd lane ln parkway pkwy highway hwy crescent terrace")
	// otherKinds follow a name too, but count only with a capital: 12 Mill Way.
	otherKinds = set(`drive dr way court ct place pl square sq circle cir close loop manor trail alley row
		gardens plaza grove hill mews walk park green rise view parade quay wharf esplanade broadway pike turnpike
		expressway freeway crossing heights ridge run path bend cove vale gate str`)
	// leadingKinds come before the name: Rue de la Paix.
	leadingKinds = set(`rue avenue av ave avda avenida boulevard bd bulevar bulevardul chemin allee impasse quai
		route place cours via viale corso piazza piazzale piazzetta vicolo largo strada contrada calle c carrer
		carrera cra carretera camino paseo passeig plaza placa ronda rambla rua praca travessa estrada alameda rodovia
		quadra ul ulica aleja al aleje plac pl os osiedle trg cesta namesti str calea soseaua jalan jl odos leoforos
		prospekt ulitsa ул улица проспект вул`)
	hungarianKinds = set("utca u ut utja ter korut krt rakpart rkp koz fasor")
	// numberedKinds come between the name and the number: Berliner Straße 5.
	numberedKinds = set(`strasse straße str weg gasse platz allee damm ring ufer chaussee straat laan plein vej
		gade gate gata gatan vei veg vag vagen katu tie ulica cesta tee tanav mnt iela gatve sokak sokagi sok sk
		caddesi cad cd bulvari street road avenue`)
	// kindEndings end a street's name that is one word: Hauptstraße 5.
	kindEndings = strings.Fields(`strasse straße str weg gasse platz allee damm ufer chaussee steig pfad graben
		brucke markt straat laan gracht plein kade dijk singel dreef steeg vej gade stræde vænget torv gatan gata
		vagen vag grand stigen backen veien vegen vei veg stien bakken katu tie kuja polku raitti vegur braut stræti
		stigur`)
	// connectors may stand in lower case inside the name of a street or a town.
	connectors = set(`de del della delle dei degli di da das do dos du des la las le les los el l d van von der
		den am an im en na nad sur upon y e`)
	directions = set("n s e w ne nw se sw north south east west")
	units      = set("apt apartment suite ste unit flat floor fl room rm building bldg piso apto wohnung")
	// addressCues announce an address, shortly before it.
	addressCues = set(`address addresses addr adresse anschrift direccion indirizzo endereco lives live lived
		living resides residing reside`)
	// notStreets are followed by a number that is no house's.
	notStreets = set(`january february march april may june july august september october november december jan
		feb mar apr jun jul aug sep sept oct nov dec ipv line`)
	// grammarWords are the words of a sentence that are never part of a name.
	grammarWords = set(`a an the this that these those of in on at to for from by with and or but is are was
		were be been has have had it its i we you he she they my our your his her their not no as if so per down up
		across along off into over miles mile km minutes hours days years people cars`)

	houseNumber = regexp.MustCompile(`^\d{1,6}[a-z]?(?:[-/]\d{1,4}[a-z]?){0,2}$`)
	ordinal     = regexp.MustCompile(`^\d{1,3}(?:st|nd|rd|th)$`)
	postcode    = regexp.MustCompile(`^(?:\d{5}-\d{3,4}|\d{2,4}-\d{3,4}|\d{4} ?[A-Z]{2}|\d{4,6}|\d{3} \d{2}|` +
		`[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b`)
	postBox = regexp.MustCompile(`^(?i:(?:p\.? ?o\.? ?box|post office box|postfach|postbus|postboks|apartado|caixa postal|` +
		`casella postale|bo[iî]te postale) #?\d{1,6})\b`)
	// military is an address of the United States' forces, in the Postal Service's form.
	military = regexp.MustCompile(`^(?i:(?:(?:psc|cmr|unit) \d{1,5},? box \d{1,5}|(?:uss|usns|uscgc)(?: \pL+){1,3})[,\s]{1,4}` +
		`[adf]po,? a[aep] \d{5}(?:-\d{4})?)\b`)
	boxStarts = set("p po pobox post postfach postbus postboks apartado caixa casella boite psc cmr unit uss usns uscgc")
)

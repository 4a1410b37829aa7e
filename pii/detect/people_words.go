package detect

import "strings"

// The words around names, as lexicon.Key spells them.
var (
	titles = set(`mr mrs ms mx miss dr prof professor doctor sir dame lord lady rev reverend mme mlle monsieur
		madame herr frau sr sra srta senor senora signor signora sgt capt lt president senator judge governor mayor
		officer detective nurse coach captain gen col colonel major general king queen prince princess`)
	// personWords come just before a name: a greeting, a relative, a role, or a verb that takes a person.
	personWords = set(`dear hi hello hey thanks regards sincerely cheers attn cc named called says said asked
		told met meet ask tell son daughter kid child wife husband partner spouse mother father mom mum dad brother
		sister aunt uncle cousin grandmother grandfather niece nephew friend neighbour neighbor colleague boss
		customer client patient employee manager agent driver author writer director producer singer actor actress
		player founder starring featuring married`)
	// nameLabels announce a name, before a colon or "is".
	nameLabels = set("name surname firstname lastname fullname nombre nom nome naam vorname nachname")
	// thingNames come before "name" where it is not a person's.
	thingNames = set(`file host product company server table column domain brand project package field app
		application device business city street service database model display class function bucket`)
	// personVerbs come just after a name.
	personVerbs = set(`said says asked asks told wrote writes replied explained thinks thought wants wanted
		lives lived died married phoned emailed complained agreed who whose spent met`)
	particles      = set("van von der den de da das di del della dos du la le bin ibn binti al el ter ten op zu af ap")
	familyPrefixes = set("mc mac fitz de di du da la le lo van")
	lineage        = set("jr sr ii iii iv")
	// thingWords make the name of a company, a place or a product of the words before them.
	thingWords = set(`inc llc ltd llp plc gmbh ag sa corp corporation co company group partners holdings
		associates bank capital technologies systems solutions services software labs industries foundation institute
		university college school academy hospital museum library church cathedral center centre airport station
		stadium theatre theater hotel club street st avenue ave road boulevard square bridge river lake island islands
		bay beach valley county city district province township award awards house hills mills creek media society
		park prize cup act records press times news magazine airlines motors pro edition series`)
	placeLinks    = set("to from of for and into across around via")
	placePrefixes = set("san santa santo sao saint st fort mount mt lake port new north south east west los las cape")
	// thingLinks come before things and places more often than before people.
	thingLinks  = set("the an in at near")
	namingVerbs = set("call calls called named")
	pronouns    = set("me him her")
	auxiliaries = set("is was had has")
	// notNames are in the lists of names, or in none, and nearly always mean something else.
	notNames = set(`monday tuesday wednesday thursday friday saturday sunday january february march july
		september october november december mon tue wed thu fri sat sun feb mar apr jul aug sep sept oct nov dec sir
		sirs madam team all everyone everybody there vs america support english french german spanish christmas easter
		god ok okay lol info admin`)
	// foreignWords are the commonest words of some other languages, which English dictionaries take for unknown.
	foreignWords = set(`ao aos um uma que nao pra para por com sem meu minha seu sua voce eu ela ele mais tudo
		todo toda ja na nas una uno con sin mi tu los las muy une les des pour avec dans est pas je il che non per gli
		ein eine einen der die und ich ist nicht mit fur mein meine ihre sehr het een voor och jag inte`)
	// months are also given names.
	months = set("jan april may june jun august")
	// familyEndings end family names in some language, and few other words.
	familyEndings = strings.Fields(`son sen dottir ovic evic vich ski ska sky skaya cki cka wicz czyk enko chuk
		escu eanu ov ova ev eva nen poulos akis idis yan shvili dze oglu berg strom qvist gaard mann stein ini elli
		etti ucci ez ов ова ев ева ин ина ский`)
)

package detect

import (
	"strings"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

// These lists hold common names of several languages. They are enough to tell a column of names from a column of
// titles, and being short they seldom take a heading for a name. Names in text go by the lexicon.
var (
	givenNames = set(`aaron adam adrian ahmed aisha alan albert alberto alejandro alessandro alex alexander alexandra alexandre ali alice
		alicia amanda amber amir amy ana anders andre andrea andreas andrew angela anita ann anna anne annie anthony antonio arjun arthur
		ashley astrid barbara beatriz ben benjamin bernard beth betty beverly bill bjorn bob bonnie brandon brenda brian bruce bruno camille
		carl carla carlos carmen carol caroline carolyn catherine charles charlotte cheryl chloe chris christian christina christine
		christopher claire clara claudia craig cynthia dan daniel daniela david deborah debra denise dennis diana diane diego dmitri donald
		donna doris dorothy douglas eduardo edward elena elizabeth ellen emily emma enrique eric erik erin eugene eva evelyn fatima felix
		fernanda fernando frances francesca francesco francisco francois frank fred gabriel gary george gerald giovanni giulia giuseppe gloria
		grace gregory hannah hans harold harry hassan heather helen helena henrik henry hiroshi howard hugo ian ibrahim ines ingrid irene isabel
		isabella isabelle ivan jack jacob jacqueline jakub james jan jane janet janice jason javier jean jeff jeffrey jennifer jens jeremy jerry
		jesse jessica jim joan joao joe johan johannes john jon jonas jonathan jorge jose joseph joshua joyce juan judith judy julia julie justin
		karen karl katarzyna kate katherine kathleen kathryn kathy keith kelly kenji kenneth kevin kimberly klaus kyle larry lars laura lauren
		lawrence lena leo leon leonardo liam linda lisa lori louis louise luca lucas lucia lucy luis lukas luke manuel marc marco margaret maria
		marie marilyn mario mark marta martha martin mary mateo matteo matthew maya megan mehmet melissa mia michael michel michelle miguel mike
		mohamed mohammed monica muhammad nancy natalia natalie nathan nicholas nicolas nicole nina noah olga oliver olivia omar oscar pablo
		pamela paolo patricia patrick paul paula pavel pedro peter philip philippe pierre piotr priya rachel rafael rahul raj ralph raymond
		rebecca ricardo richard rita robert roberto roger ronald rosa rose roy russell ruth ryan sam samantha samuel sandra sara sarah scott
		sean sebastian sergei sergio sharon shirley simon sofia sophia sophie stefan stephanie stephen steve steven susan sven tatiana teresa
		terry theresa thomas tim timothy tina todd tom tomas tony tyler valentina vanessa victor victoria vincent virginia vladimir walter wayne
		wei wendy william wolfgang yuki yusuf zachary zoe`)
	familyNames = set(`adams ahmed alexander ali allen almeida alvarez andersen anderson andersson bailey baker barnes bauer becker bell bennett
		bernard bianchi brooks brown bryant butler campbell carter castillo chavez chen choi clark coleman collins cook cooper costa cox cruz
		davies davis diaz dubois dupont edwards eriksson evans fernandez ferrari ferreira fischer fisher flores foster garcia gomez gonzales
		gonzalez graham gray green griffin gupta gutierrez hall hamilton hansen harris hayes henderson hernandez hill hoffmann howard huang hughes
		ito ivanov jackson jansen jenkins jensen johansson johnson jones karlsson kelly khan kim king korhonen kovacs kowalski kumar larsen
		larsson lee lefebvre lewis li lin liu long lopez martin martinez martins mendoza meyer miller mitchell moore morales moreau morgan morris
		muller murphy murray myers nagy nakamura nelson nguyen nielsen nilsson novak nowak oliveira olsen ortiz park parker patel patterson
		pereira perez perry peterson petrov phillips powell price ramirez ramos reed reyes richardson rivera roberts robinson rodrigues rodriguez
		rogers romero ross rossi ruiz russell russo sanchez sanders santos sato schmidt schneider schulz scott sharma silva simmons singh smith
		sousa souza stewart sullivan suzuki takahashi tanaka taylor thomas thompson torres tran turner virtanen wagner walker wang ward watson
		weber white williams wilson wood wright wu yang yilmaz young zhang zhao`)
	// alsoWords are names that mean something else as often.
	alsoWords = set(`amber baker bell bill brown carol cook frank grace gray green hall hill jack jan king long mark park price rose
		victoria virginia ward white wood young`)
)

// LooksLikeName reports whether a whole value starts with a given name or ends with a family name.
func LooksLikeName(value string) bool {
	if len(value) > 60 || countDigits(value) > 0 || strings.ContainsAny(value, "@/()&:") {
		return false
	}
	parts := strings.Fields(strings.ReplaceAll(lexicon.Key(value), ",", " "))
	if len(parts) == 0 || len(parts) > 4 {
		return false
	}
	first, last := parts[0], parts[len(parts)-1]
	return givenNames[first] && (len(parts) > 1 || !alsoWords[first]) || familyNames[last] && !alsoWords[last] ||
		strings.Contains(value, ",") && givenNames[last]
}

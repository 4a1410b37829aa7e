package infer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/charset"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

const optionNames = "format, sep, quote, escape, header, skipRows, summaryRows, encoding, decimal, dateFormat, nullValue, inferSchema, " +
	"schema, schemaHints, rescuedDataColumn, partitionColumns, sheet, rowTag, attributePrefix, valueTag, " +
	"ignoreSurroundingSpaces and wholeText"

// options are the user's settings for reading files. A setting left at zero is inferred from the files.
type options struct {
	format             string
	separator, decimal byte
	quoting            quoting
	header             *bool
	skip               *int
	encoding           charset.Encoding
	order              dateOrder
	null, summaries    string
	allText, wholeText bool
	schema, hints      []types.Field
	// rescued names the column for values that do not fit.
	rescued string
	// partitionColumns is nil unless it was given.
	partitionColumns []string
	sheet            string

	rowTag, attributePrefix, valueTag string
	keepSpaces                        bool

	// known is Reader.Known. lasting is set if later files will have to fit the types inferred now.
	known   []types.Field
	lasting bool
	mode    mode
}

func (o *options) know(columns []types.Field, lasting bool) {
	o.known, o.lasting = columns, lasting
	declared := types.StructOf(o.declared()...)
	exactKinds := []types.Kind{types.KindTinyInt, types.KindSmallInt, types.KindInt, types.KindBigInt, types.KindDecimal}
	o.mode = mode{single: declared.Contains(types.KindFloat), exact: slices.ContainsFunc(exactKinds, declared.Contains),
		thorough: o.rescued != ""}
}

// declared lists the columns whose types are not inferred. If a name appears twice, its first entry wins.
func (o *options) declared() []types.Field { return slices.Concat(o.hints, o.schema, o.known) }

// asked gives the type that the caller's options name for a column.
func (o *options) asked(name string) (types.Type, bool) {
	for _, list := range [][]types.Field{o.hints, o.schema} {
		if i := types.StructOf(list...).FieldIndex(name); i >= 0 {
			return list[i].Type, true
		}
	}
	return types.Null, false
}

func (o *options) newGuess() guess { return guess{mode: o.mode} }

func parseOptions(named map[string]bind.Constant) (*options, error) {
	o := &options{quoting: quoting{quote: '"'}, attributePrefix: "_", valueTag: "_VALUE"}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if named[name].Value == nil {
			return nil, fault.New(fault.Invalid, "the option %s cannot be NULL", personal.Of(name))
		}
		if err := o.set(name, types.Text(named[name].Value, named[name].Type)); err != nil {
			return nil, err
		}
	}
	if q := &o.quoting; q.escape == q.quote {
		q.escape = 0
	} else if q.escape != 0 && q.escape != '\\' || q.quote != 0 && q.quote == o.separator {
		return nil, fault.New(fault.Invalid, "the option escape is a backslash or the quote, and the option quote is not the separator")
	}
	return o, nil
}

func (o *options) set(name, text string) (err error) {
	require := func(ok bool, what string) error {
		if ok {
			return nil
		}
		return fault.New(fault.Invalid, "the option %s is %s", name, what)
	}
	yes := strings.EqualFold(text, "true")
	flag := require(yes || strings.EqualFold(text, "false"), "true or false")
	switch name {
	case "format":
		o.format = strings.ToLower(text)
	case "sep", "delimiter":
		text = strings.Replace(text, `\t`, "\t", 1)
		o.separator = cmp.Or(text, "\x00")[0]
		return require(len(text) == 1 && !strings.ContainsAny(text, "\"\r\n\x00"),
			"one ASCII character, and neither a quote nor a line break")
	case "quote":
		o.quoting.quote = cmp.Or(text, "\x00")[0]
		return require(len(text) <= 1 && (o.quoting.quote == 0 || strings.Contains("\"'`~^|$#*", text)),
			`a mark such as " or ', or empty for none`)
	case "escape":
		o.quoting.escape = cmp.Or(text, "\x00")[0]
		return require(len(text) <= 1, "a backslash or the quote")
	case "headerrows":
		o.header = new(text == "1")
		return require(text == "0" || text == "1", "0 or 1")
	case "sheet", "sheetname", "dataaddress":
		o.sheet = text
	case "rowtag":
		o.rowTag = text[strings.IndexByte(text, ':')+1:]
	case "attributeprefix":
		o.attributePrefix = text
	case "valuetag":
		o.valueTag = text
		return require(text != "", "a name")
	case "ignoresurroundingspaces":
		o.keepSpaces = !yes
		return flag
	case "wholetext":
		o.wholeText = yes
		return flag
	case "rescueddatacolumn":
		o.rescued = strings.TrimSpace(text)
		return require(o.rescued != "", "a column's name, such as '_rescued_data'")
	case "partitioncolumns":
		o.partitionColumns = []string{}
		for column := range strings.SplitSeq(text, ",") {
			o.partitionColumns = append(o.partitionColumns, strings.TrimSpace(column))
		}
	case "header":
		o.header = &yes
		return flag
	case "inferschema", "infercolumntypes":
		o.allText = !yes
		return flag
	case "multiline", "mergeschema": // both always hold
		return flag
	case "skiprows":
		n, err := strconv.Atoi(text)
		o.skip = &n
		return require(err == nil && n >= 0, "a number of rows")
	case "encoding", "charset":
		o.encoding, err = charset.Named(text)
		return require(err == nil, "a name such as 'utf-8', 'utf-16le' or 'windows-1250'")
	case "decimal":
		o.decimal = cmp.Or(text, ".")[0]
		return require(text == "." || text == ",", "'.' or ','")
	case "dateformat", "timestampformat":
		day, month := strings.IndexAny(text, "dD"), strings.IndexAny(text, "Mm")
		yearFirst := strings.HasPrefix(strings.ToLower(text), "y")
		if o.order = monthFirst; day < month {
			o.order = dayFirst
		} else if yearFirst {
			o.order = 0
		}
		// After a year, the month is always read first.
		return require(day >= 0 && month >= 0 && (!yearFirst || month < day),
			"a pattern such as 'dd/MM/yyyy', 'MM/dd/yyyy' or 'yyyy-MM-dd'")
	case "summaryrows":
		o.summaries = strings.ToLower(text)
		return require(o.summaries == "skip" || o.summaries == "keep", "'skip' or 'keep'")
	case "nullvalue":
		o.null = text
	case "schema":
		o.schema, err = parseColumns(name, text)
	case "schemahints":
		o.hints, err = parseColumns(name, text)
	default:
		err = fault.New(fault.Unsupported, "files have no option %s; they have %s", personal.Of(name), optionNames)
	}
	return err
}

func parseColumns(option, text string) ([]types.Field, error) {
	t, err := syntax.ParseSchema(text)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the option %s cannot be read: %w", option, fault.From(err).At(0, 0))
	}
	if len(t.Fields) == 0 {
		return nil, fault.New(fault.Invalid, "the option %s lists columns, as in 'id INT, name STRING'", option)
	}
	return t.Fields, nil
}

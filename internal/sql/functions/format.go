package functions

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Numbers as text.
func init() {
	add(
		Function{Names: "format_string, printf", Sig: "string, any... -> string", SeesNulls: true, Build: formatString},
		Function{Names: "format_number", Sig: "numeric, int -> string", Go: func(a Values) any {
			if a.int(1) < 0 {
				return nil
			}
			return decimalFormat(a[0], "#,##0."+strings.Repeat("0", min(a.int(1), 340)))
		}},
		Function{Names: "format_number", Sig: "numeric, string -> string", Go: func(a Values) any { return decimalFormat(a[0], a.str(1)) }},
		Function{Names: "to_number", Sig: "string, const string", Build: func(c *plan.Call) plan.Expr {
			p := parsePicture(c.Args[1])
			return inGo(c, p.typ, p.read)
		}},
		Function{Names: "try_to_number", Sig: "string, const string", Build: func(c *plan.Call) plan.Expr {
			p := parsePicture(c.Args[1])
			return inGo(c, p.typ, orNull(p.read))
		}},
		Function{Names: "to_char, to_varchar", Sig: "any, const string -> string", Build: func(c *plan.Call) plan.Expr {
			if t := c.Args[0].Type(); t.IsDatetime() {
				return call("date_format", c.Args...)
			} else if !t.IsNumeric() {
				mismatch(c.Name, c.Args)
			}
			return implement(c, parsePicture(c.Args[1]).write)
		}},
	)
}

func grouped(digits string, size int) string {
	for i := len(digits) - size; i > 0 && size > 0; i -= size {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

var conversion = regexp.MustCompile(`%(?:(\d{1,4})\$)?([-+ 0,]*)(\d{0,4})(?:\.(\d{1,3}))?(.?)`)

// formatString is the everyday part of Java's Formatter.
func formatString(c *plan.Call) plan.Expr {
	kinds := mapped(c.Args, plan.Expr.Type)
	return implement(c, func(a Values) any {
		if a[0] == nil {
			return nil
		}
		next, size := 0, 0
		return conversion.ReplaceAllStringFunc(a.str(0), func(spec string) (s string) {
			checkSize(size, 1) // of what came before, so that one value of any size passes
			defer func() { size += len(s) }()
			m := conversion.FindStringSubmatch(spec)
			flags, verb := m[2], m[5]
			if literal, ok := map[string]string{"%": "%", "n": "\n"}[verb]; ok {
				return literal
			}
			i, err := strconv.Atoi(m[1])
			if err != nil {
				next++
				i = next
			}
			if i < 1 || i >= len(a) {
				fail("[INVALID_PARAMETER_VALUE] the format needs more arguments")
			}
			precision, err := strconv.Atoi(m[4])
			if err != nil {
				precision = -1
			}
			s, numeric := formatValue(a[i], kinds[i], strings.ToLower(verb), precision, strings.Contains(flags, ","))
			if verb != strings.ToLower(verb) {
				s = strings.ToUpper(s)
			}
			if at := strings.IndexAny(flags, "+ "); at >= 0 && numeric && s[0] != '-' {
				s = flags[at:at+1] + s
			}
			width, _ := strconv.Atoi(m[3])
			if strings.Contains(flags, "-") {
				width = -width
			} else if digits := strings.TrimLeft(s, "+- "); strings.Contains(flags, "0") && numeric {
				return s[:len(s)-len(digits)] + strings.Repeat("0", max(width-len(s), 0)) + digits
			}
			return fmt.Sprintf("%*s", width, s)
		})
	})
}

func formatValue(v any, t types.Type, verb string, precision int, commas bool) (s string, numeric bool) {
	switch {
	case verb == "b":
		s = strconv.FormatBool(v != nil && v != false)
	case v == nil, verb == "s" && !t.IsNested() && !t.IsDatetime() && !t.IsInterval() && t.Kind != types.KindBinary:
		s = types.Text(v, t)
	case verb == "x" && t.IsIntegral():
		return strconv.FormatUint(uint64(v.(int64))<<(64-t.Bits())>>(64-t.Bits()), 16), true
	case verb == "o" && t.IsIntegral():
		return strconv.FormatUint(uint64(v.(int64))<<(64-t.Bits())>>(64-t.Bits()), 8), true
	case verb == "d" && t.IsIntegral(), (verb == "f" || verb == "e") && t.IsNumeric() && !t.IsIntegral():
		d, finite := exactly(v)
		if !finite {
			return types.Text(v, t), false
		}
		if verb == "d" {
			precision = 0
		} else if precision < 0 {
			precision = 6
		}
		if verb == "e" {
			digits := len(new(big.Int).Abs(d.Unscaled).String())
			return strconv.FormatFloat(d.Round(d.Scale-digits+1+precision, types.HalfUp).Float(), 'e', precision, 64), true
		}
		sign, whole, fraction := pieces(d, precision, types.HalfUp)
		if commas {
			whole = grouped(whole, 3)
		}
		return strings.TrimSuffix(sign+whole+"."+fraction, "."), true
	default:
		unsupported("formatting a %s with %%%s", t.Kind, personal.Of(verb))
	}
	if precision >= 0 {
		s = string(cut([]rune(s), 1, precision))
	}
	return s, false
}

func pieces(d types.Decimal, scale int, mode types.Rounding) (sign, whole, fraction string) {
	if d.Unscaled.Sign() < 0 {
		sign, d = "-", d.Neg()
	}
	whole, fraction, _ = strings.Cut(d.Round(scale, mode).String(), ".")
	return sign, whole, fraction
}

var decimalPattern = regexp.MustCompile(`^([$€£ ]*)([#,]*[0,]*)(?:\.(0*)(#*))?$`)

// decimalFormat is the digits-only part of Java's DecimalFormat.
func decimalFormat(v any, pattern string) any {
	if pattern == "" {
		pattern = "#,##0"
	}
	m := decimalPattern.FindStringSubmatch(pattern)
	d, finite := exactly(v)
	if m == nil || !finite {
		unsupported("format_number with this pattern or value")
	}
	if f, ok := v.(float64); ok && f < 1e15 && f > -1e15 && len(m[3]+m[4]) < d.Scale { // ties go by the binary value
		d, _ = types.ParseDecimal(strconv.FormatFloat(f, 'f', 60, 64))
	}
	sign, whole, fraction := pieces(d, len(m[3]+m[4]), types.HalfEven)
	fraction = fraction[:len(m[3])] + strings.TrimRight(fraction[len(m[3]):], "0")
	if least := strings.Count(m[2], "0"); whole == "0" && least == 0 && m[3] != "" {
		whole = ""
	} else {
		whole = strings.Repeat("0", max(least-len(whole), 0)) + whole
	}
	if comma := strings.LastIndex(m[2], ","); comma >= 0 {
		whole = grouped(whole, len(m[2])-comma-1)
	}
	return strings.TrimSuffix(sign+m[1]+whole+"."+fraction, ".")
}

// picture is a format of to_number and to_char, such as $9,999.00.
type picture struct {
	dollar, whole, fraction string
	typ                     types.Type
}

var picturePattern = regexp.MustCompile(`^(\$?)([09]+(?:,[09]+)*)(?:\.([09]+))?$`)

func parsePicture(format plan.Expr) picture {
	s, _ := ValueOf(format).(string)
	m := picturePattern.FindStringSubmatch(strings.NewReplacer("G", ",", "D", ".").Replace(strings.ToUpper(s)))
	if m == nil || len(s) > types.MaxPrecision {
		unsupported("a number format with anything but digits, commas, a point and a leading $")
	}
	return picture{m[1], m[2], m[3], types.DecimalOf(len(m[2])-strings.Count(m[2], ",")+len(m[3]), len(m[3]))}
}

func (p picture) read(a Values) any {
	s, ok := strings.CutPrefix(strings.TrimSpace(a.str(0)), p.dollar)
	whole, fraction, pointed := strings.Cut(s, ".")
	ok = ok && len(whole) <= len(p.whole) && len(fraction) <= len(p.fraction) && (!pointed || p.fraction != "") &&
		(p.whole[0] != '0' || len(whole) == len(p.whole))
	for i := 1; ok && i <= len(whole); i++ {
		ok = (whole[len(whole)-i] == ',') == (p.whole[len(p.whole)-i] == ',')
	}
	digits := strings.ReplaceAll(whole, ",", "")
	d, valid := types.ParseDecimal(digits + "." + fraction)
	if !ok || !valid || strings.Trim(digits+fraction, "0123456789") != "" {
		fail("[INVALID_FORMAT] %.100q does not match the number format", personal.Of(a.str(0)))
	}
	return d.Round(p.typ.Scale, types.HalfUp)
}

func (p picture) write(a Values) any {
	d, finite := exactly(a[0])
	if !finite || d.Round(p.typ.Scale, types.Truncate).Cmp(d) != 0 || !d.Round(p.typ.Scale, types.Truncate).Fits(p.typ.Precision) {
		fail("[INVALID_FORMAT] a number has more digits than its format; round it first")
	}
	_, digits, fraction := pieces(d, p.typ.Scale, types.Truncate)
	if digits == "0" && p.fraction == "" {
		digits = ""
	}
	out := []byte(p.whole)
	for i := len(out) - 1; i >= 0; i-- {
		switch {
		case digits == "" && p.whole[0] != '0':
			out[i] = ' '
		case out[i] == ',':
		case digits == "":
			out[i] = '0'
		default:
			out[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return strings.TrimSuffix(p.dollar+string(out)+"."+fraction, ".")
}

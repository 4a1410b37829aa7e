package workbook

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// numberFormat is what a cell's format says that its number means. Formats that
// only round or decorate are ignored, so 12.5% is 0.125.
type numberFormat struct {
	date, clock, elapsed bool
	// code is a pattern such as 00000 or 000-00-0000, which gives back the zeros that a number cannot keep.
	code string
}

var (
	// decoration is quoted and escaped text, padding, colours, conditions and locales.
	decoration  = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[-+]`)
	elapsedUnit = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	bracketed   = regexp.MustCompile(`\[[^\]]*\]`)
	codePattern = regexp.MustCompile(`^[-+ ()/0]*0[-+ ()/]*0$`)
)

func parseFormat(code string) (f numberFormat) {
	code = strings.ToLower(code)
	letters, _, _ := strings.Cut(decoration.ReplaceAllString(code, ""), ";")
	f.elapsed = elapsedUnit.MatchString(code)
	f.clock = strings.ContainsAny(letters, "hs")
	f.date = strings.ContainsAny(letters, "yd") || strings.Contains(letters, "m") && !f.clock && !f.elapsed
	positive, _, _ := strings.Cut(strings.NewReplacer(`\`, "", `"`, "").Replace(bracketed.ReplaceAllString(code, "")), ";")
	if codePattern.MatchString(positive) {
		f.code = positive
	}
	return f
}

// builtInFormat knows the formats of dates and times that ECMA-376 gives by number (part 1, 18.8.30).
func builtInFormat(id int) numberFormat {
	switch {
	case id == 22, id == 77:
		return numberFormat{date: true, clock: true}
	case id == 46, id == 79:
		return numberFormat{elapsed: true}
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return numberFormat{clock: true}
	}
	return numberFormat{date: id >= 14 && id <= 17 || id >= 27 && id <= 36 || id >= 50 && id <= 58 || id >= 71 && id <= 81}
}

func (b *Book) format(style int) numberFormat {
	f, known := b.formats[style]
	styles := b.file.Styles
	if known || styles == nil || styles.CellXfs == nil || style < 0 || style >= len(styles.CellXfs.Xf) {
		return f
	}
	if id := styles.CellXfs.Xf[style].NumFmtID; id != nil {
		if f = builtInFormat(*id); styles.NumFmts != nil {
			for _, custom := range styles.NumFmts.NumFmt {
				if custom.NumFmtID == *id {
					f = parseFormat(custom.FormatCode)
				}
			}
		}
	}
	b.formats[style] = f
	return f
}

// spell gives a stored value its text, by the cell's type and style.
func (b *Book) spell(stored, kind string, style int) Cell {
	if kind == "b" {
		return Cell{Text: strconv.FormatBool(stored == "1" || stored == "true")}
	}
	n, err := strconv.ParseFloat(stored, 64)
	if kind != "" && kind != "n" || err != nil || math.IsInf(n, 0) || math.IsNaN(n) {
		return Cell{Text: stored}
	}
	const lastDay = 2958466 // the year 10000
	f := b.format(style)
	if (f.date || f.clock || f.elapsed) && n >= 0 && n < lastDay {
		return Cell{Text: b.moment(n, f)}
	}
	text := stored
	switch size := math.Abs(n); {
	case strings.Trim(stored, "-0123456789") == "": // a whole number keeps every digit that was written
	case size >= 1e15 || size != 0 && size < 1e-15: // the exponent shows that digits may have been lost
		text = strconv.FormatFloat(n, 'E', -1, 64)
	default: // 1.1 is stored as 1.1000000000000001
		text = strconv.FormatFloat(n, 'f', -1, 64)
	}
	if f.code != "" && strings.Trim(text, "0123456789") == "" {
		return Cell{Text: fillCode(f.code, text)}
	}
	return Cell{Text: text, Numeric: true}
}

// fillCode puts digits in place of a pattern's zeros. The first zero takes any that are left over.
func fillCode(pattern, digits string) string {
	places := strings.Count(pattern, "0")
	digits = strings.Repeat("0", max(places-len(digits), 0)) + digits
	var out strings.Builder
	for _, c := range pattern {
		if c != '0' {
			out.WriteRune(c)
			continue
		}
		places--
		out.WriteString(digits[:len(digits)-places])
		digits = digits[len(digits)-places:]
	}
	return out.String()
}

// moment spells a count of days, to the millisecond, which is as fine as Excel's times are.
func (b *Book) moment(days float64, f numberFormat) string {
	const dayLength, clock = 86_400_000, "15:04:05.999"
	millis := int64(math.Round(days * dayLength))
	start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if b.from1904 {
		start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 { // Excel counts a 29 February 1900
		start = start.AddDate(0, 0, 1)
	}
	at := time.UnixMilli(start.UnixMilli() + millis).UTC()
	switch {
	case f.elapsed:
		return fmt.Sprintf("%02d:%s", millis/3_600_000, at.Format("04:05.999"))
	case !f.date && millis < dayLength:
		return at.Format(clock)
	case !f.clock && millis%dayLength == 0:
		return at.Format(time.DateOnly)
	}
	return at.Format(time.DateOnly + " " + clock)
}

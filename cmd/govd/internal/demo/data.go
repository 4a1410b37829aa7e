package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The person whom the story erases is customer 1.
const (
	email  = "mira.okafor@example.org"
	street = "101 Larch Lane"

	customers = 40
	orders    = 5 * customers
)

// writeData makes up a small shop, and returns the sum of its orders.
func writeData(dir string) (total string, err error) {
	first := strings.Fields("Mira Tomas Ines Kofi Yuki Oren Lena Davi")
	last := strings.Fields("Okafor Lindqvist Moreau Tanaka Castillo")
	people, sales, cents := "id,name,email,street,region\n", "id,customer_id,ship_to,total\n", 0
	for i := range customers {
		given, family := first[i%len(first)], last[i/len(first)]
		people += fmt.Sprintf("%d,%s %s,%s,%d Larch Lane,%s\n", i+1, given, family,
			strings.ToLower(given+"."+family+"@example.org"), 101+i, []string{"north", "south"}[i%2])
	}
	for i := range orders {
		price := 499 + 137*i%9000
		cents += price
		sales += fmt.Sprintf("%d,%d,%d Larch Lane,%d.%02d\n", i+1, i%customers+1, 101+i%customers, price/100, price%100)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for name, content := range map[string]string{"customers.csv": people, "orders.csv": sales} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d.%02d", cents/100, cents%100), nil
}

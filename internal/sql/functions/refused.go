package functions

import "github.com/govd/govd/internal/sql/plan"

// refused lists the Spark functions that govd lacks. Listing them gives a "not supported" error rather than
// "not found".
const refused = "aes_decrypt, aes_encrypt, collate, collation, from_csv, from_xml, input_file_name, java_method, make_interval, " +
	"monotonically_increasing_id, randstr, reflect, sentences, shuffle, spark_partition_id, to_csv, to_xml, " +
	"try_reflect, uniform, window, xpath"

func init() { add(Function{Names: refused, Sig: "any...", Build: refuse("the function %s")}) }

func refuse(format string) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		unsupported(format, c.Name)
		return nil
	}
}

package fault

import "reflect"

// RequireAll returns an error that names the first field of a struct that was left unset. Constructors call it on
// their dependencies, so that a missing one stops govd from starting.
func RequireAll(dependencies any) error {
	v := reflect.ValueOf(dependencies)
	for field, value := range v.Fields() {
		if value.IsZero() {
			return New(Internal, "%s.%s is required", v.Type(), field.Name)
		}
	}
	return nil
}

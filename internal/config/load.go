package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/govd/govd/internal/fault"
)

// Load reads the settings for the state folder dir. If file is empty, it reads FileName in dir, which need not exist.
func Load(dir, file string, getenv func(string) string) (Config, error) {
	c, optional := Default(), file == ""
	if optional {
		file = filepath.Join(dir, FileName)
	}
	content, err := os.ReadFile(file)
	if err != nil && (!optional || !errors.Is(err, os.ErrNotExist)) {
		return c, fault.New(fault.Invalid, "cannot read the configuration: %w", err)
	}
	l := &loader{origins: map[string]string{}}
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&document); err == nil {
		l.set(source{name: file, base: filepath.Dir(file), lines: true}, "", document.Content[0], reflect.ValueOf(&c).Elem())
		if !errors.Is(decoder.Decode(&document), io.EOF) {
			l.complain(file, "the file", "must hold one YAML document")
		}
	} else if !errors.Is(err, io.EOF) {
		l.complain(file, "the file", "is not valid: "+err.Error())
	}
	l.override(getenv, "", reflect.ValueOf(&c).Elem())
	if c.check(l); len(l.problems) > 0 {
		return c, fault.New(fault.Invalid, "the configuration has mistakes:\n  %s", strings.Join(l.problems, "\n  "))
	}
	return c, nil
}

type loader struct {
	problems []string
	// origins says where each setting got its value.
	origins map[string]string
}

// source is where a value came from: the configuration file, or one environment variable.
type source struct {
	name, base string
	lines      bool
}

func (s source) at(node *yaml.Node) string {
	if s.lines {
		return fmt.Sprintf("%s:%d", s.name, node.Line)
	}
	return s.name
}

func (l *loader) complain(origin, setting, advice string) {
	l.problems = append(l.problems, strings.TrimPrefix(origin+": "+setting+" "+advice, ": "))
}

func join(prefix, name string) string { return strings.TrimPrefix(prefix+"."+name, ".") }

func (l *loader) override(getenv func(string) string, setting string, v reflect.Value) {
	if isSection(v) {
		for field, value := range v.Fields() {
			l.override(getenv, join(setting, field.Tag.Get("yaml")), value)
		}
		return
	}
	from := source{name: "GOVD_" + strings.ToUpper(strings.ReplaceAll(setting, ".", "_")), base: "."}
	text := getenv(from.name)
	var document yaml.Node
	switch {
	case text == "":
	case v.Kind() != reflect.Slice:
		l.set(from, setting, &yaml.Node{Kind: yaml.ScalarNode, Value: text}, v)
	case yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0:
		l.complain(from.name, setting, "must be a list such as [a, b]")
	default:
		l.set(from, setting, document.Content[0], v)
	}
}

func isSection(v reflect.Value) bool {
	return v.Kind() == reflect.Struct && v.Type().Field(0).Tag.Get("yaml") != ""
}

func (l *loader) set(from source, setting string, node *yaml.Node, v reflect.Value) {
	l.origins[setting] = from.at(node)
	switch {
	case node.Tag == "!!null":
	case isSection(v):
		l.setSection(from, setting, node, v)
	case v.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			l.set(from, fmt.Sprintf("%s[%d]", setting, i), item, v.Index(i))
		}
	case node.ShortTag() == "!!float" && v.CanInt() || node.Decode(v.Addr().Interface()) != nil:
		l.complain(from.at(node), setting, "must be "+describe(v))
	case v.CanInt() && v.Int() < 0:
		l.complain(from.at(node), setting, "cannot be negative")
	case v.Type() == reflect.TypeFor[Path]() && v.String() != "" && !filepath.IsAbs(v.String()) && !strings.Contains(v.String(), "://"):
		path, _ := filepath.Abs(filepath.Join(from.base, v.String()))
		v.SetString(path)
	}
}

func (l *loader) setSection(from source, section string, node *yaml.Node, v reflect.Value) {
	fields, names := map[string]reflect.Value{}, []string{}
	for field, value := range v.Fields() {
		fields[field.Tag.Get("yaml")], names = value, append(names, field.Tag.Get("yaml"))
	}
	if node.Kind != yaml.MappingNode {
		l.complain(from.at(node), section, "must be a mapping of "+strings.Join(names, ", "))
		return
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		switch field, known := fields[key.Value]; {
		case !known:
			l.complain(from.at(key), join(section, key.Value), "is not a setting; here there are "+strings.Join(names, ", "))
		case seen[key.Value]:
			l.complain(from.at(key), join(section, key.Value), "is set twice")
		default:
			l.set(from, join(section, key.Value), node.Content[i+1], field)
		}
		seen[key.Value] = true
	}
}

func describe(v reflect.Value) string {
	switch v.Interface().(type) {
	case time.Duration:
		return "a duration such as 30s, 5m or 2h"
	case netip.Prefix:
		return "a range of addresses such as 10.0.0.0/8"
	case Bytes:
		return "a size such as 512MB or 4GB"
	case bool:
		return "true or false"
	case int, int64:
		return "a whole number"
	}
	if v.Kind() == reflect.Slice {
		return "a list"
	}
	return "text"
}

package weir

import (
	"reflect"
	"regexp"
	"strings"
	"sync"
)

// The stages word their errors for the command, whose users are most. A Go program has no flags, so
// it is told of the fields of Job in their place.

// flagMention matches the character before a flag, the flag, and a placeholder for its value such as FILE.
var flagMention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[ (])(--[a-z][a-z0-9]*(?:-[a-z0-9]+)*|-[A-Za-z])\b( [A-Z]+\b(?:/[A-Z]*)?)?`)
})

// renamed are the flags whose fields have other names.
var renamed = map[string]string{
	"-o": "Output", "-n": "NullInput", "-s": "Slurp", "-R": "RawInput", "-r": "RawOutput", "-e": "ExitStatus",
	"--tee": "Tees", "--raw-output0": "NULOutput", "--encrypt-to": "Recipients", "--identity": "Identities",
	"--schema": "SchemaFile", "--out-schema": "OutSchemaFile", "--slurpfile": "VarInputs",
}

// withFieldNames returns message with each flag replaced by its field.
func withFieldNames(message string) string {
	return flagMention().ReplaceAllStringFunc(message, func(mention string) string {
		parts := flagMention().FindStringSubmatch(mention)
		field, found := fieldOf(parts[2])
		if !found {
			return mention
		}
		return parts[1] + "Job." + field
	})
}

func fieldOf(flag string) (name string, found bool) {
	if name, found := renamed[flag]; found {
		return name, true
	}
	letters := strings.ReplaceAll(flag, "-", "")
	field, found := reflect.TypeFor[Job]().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, letters) })
	return field.Name, found
}

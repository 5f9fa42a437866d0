// Gen writes all that follows from the declaration of job.Definition: the names in package option, the
// flags in package flags, and the fields of weir.Job with the function that copies them.
//
// A field is a flag if its comment begins with the flag's spelling, a colon and its help, as in
// "--each PATH: the records are ...". A second paragraph has details for the reference. Both may use
// Markdown's code spans and links. These tags are read:
//
//	topic   the heading under which help shows the flag
//	set     the function of package flags that parses the value, and its arguments after the field's
//	        address; the type of the field chooses one if there is no such tag
//	public  "-" keeps the field out of weir.Job; a name says that weir.Job has a field of that name
//	        and another type, which it converts by hand
//
// Usage, with the root of the repository: gen DIR
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run(root string) error {
	files, err := generate(root)
	if err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

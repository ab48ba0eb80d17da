package yamlfile

import (
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Format is the newest file format version that this package reads. A file gives its version under the key "format". The default is 1.
const Format = 1

// takeFormat checks the key "format" and removes it. It runs first, because the meaning of other keys may depend on the format.
func (f *File) takeFormat() error {
	if f.Root == nil || f.Root.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i < len(f.Root.Content); i += 2 {
		key, value := f.Root.Content[i], f.Root.Content[i+1]
		if key.Value != "format" {
			continue
		}
		switch version, _ := strconv.Atoi(value.Value); {
		case version < 1:
			text := fmt.Sprintf("format must be the version of the file's format, such as %d, not %s", Format, describeValue(value))
			return &LineError{f.path, key.Line, text}
		case version > Format:
			return fmt.Errorf("%s is in format %d, and this gpuctl reads up to format %d; upgrade gpuctl to open it", f.path, version, Format)
		}
		f.Root.Content = slices.Delete(f.Root.Content, i, i+2)
		break
	}
	return nil
}

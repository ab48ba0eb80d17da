package sources

import (
	"context"
	"errors"
)

// OpenStack says which cloud to read, and how.
type OpenStack struct {
	Cloud string
}

func (o *opener) addOpenStack(context.Context) error {
	return errors.ErrUnsupported
}

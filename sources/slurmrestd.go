package sources

import (
	"context"
	"errors"
)

// SlurmREST says which slurmrestd to read, and how.
type SlurmREST struct {
	URL string
}

func (o *opener) addSlurmREST(context.Context) error {
	return errors.ErrUnsupported
}

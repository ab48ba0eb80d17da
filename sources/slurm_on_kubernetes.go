package sources

import (
	"context"
	"errors"
)

func (o *opener) addSlurmOnKubernetes(context.Context) error {
	return errors.ErrUnsupported
}

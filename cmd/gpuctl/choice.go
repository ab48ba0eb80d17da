package main

import (
	"errors"
	"slices"
	"strings"
)

// A choiceFlag sets a value to one of a few words.
type choiceFlag[T ~string] struct {
	name    string // stands for the value in the help
	value   *T
	choices []T
}

func oneOf[T ~string](name string, value *T, choices ...T) choiceFlag[T] {
	return choiceFlag[T]{name, value, choices}
}

func (f choiceFlag[T]) String() string { return string(*f.value) }
func (f choiceFlag[T]) Type() string   { return f.name }

func (f choiceFlag[T]) Set(s string) error {
	if !slices.Contains(f.choices, T(s)) {
		return errors.New("choose from " + f.list())
	}
	*f.value = T(s)
	return nil
}

func (f choiceFlag[T]) list() string {
	words := make([]string, len(f.choices))
	for i, choice := range f.choices {
		words[i] = string(choice)
	}
	return strings.Join(words, ", ")
}

// Package tty gives the terminal back as it was found, in the cases that the
// cockpit cannot see to by itself: a crash on any goroutine, a signal on which
// Go dumps them all, and a signal to suspend.
package tty

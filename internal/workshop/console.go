package workshop

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"gpuctl/cluster/textfmt"
	"gpuctl/sources"
)

func (s *Server) printInvitation() {
	address := s.listener.Addr().(*net.TCPAddr)
	var text strings.Builder
	text.WriteString("The workshop is open. Each guest gets their own simulated cluster.\n\n")
	for _, host := range guestAddresses(address.IP) {
		fmt.Fprintf(&text, "  Command    ssh -p %d YOUR-NAME@%s\n", address.Port, host)
	}
	fmt.Fprintf(&text, "  Password   %s\n  Host key   %s\n", s.password, gossh.FingerprintSHA256(s.ssh.HostSigners[0].PublicKey()))
	if address.IP.IsLoopback() {
		fmt.Fprintf(&text, "\nOnly this machine can connect. To let others in, use --listen 0.0.0.0:%d.\n", address.Port)
	}
	s.console.Println(text.String())
}

func (s *Server) printHelp() {
	s.console.Println(`Type a command, and press Enter:

  list             show the guests, and who has solved the exercise
  inject FAULT     break something in every guest's cluster
  start SCENARIO   give every guest a new cluster, with another exercise
  invite           show the command and the password again
  quit             end the workshop`)
}

// readCommands runs each line that the host types, until the input ends or the host quits.
func (s *Server) readCommands(input io.Reader, quit func()) {
	for lines := bufio.NewScanner(input); lines.Scan(); {
		command, argument, _ := strings.Cut(strings.Join(strings.Fields(lines.Text()), " "), " ")
		switch command {
		case "list", "":
			s.printGuests()
		case "inject":
			if s.checkChoice("fault", argument, s.faults) {
				s.logf("Injected %s for %s. Guests who join later get it too.", argument, textfmt.Count(s.room.inject(argument), "guest"))
			}
		case "start":
			if s.checkChoice("scenario", argument, sources.DemoScenarios()) {
				s.logf("Started %s for %s.", argument, textfmt.Count(s.room.start(argument), "guest"))
			}
		case "invite":
			s.printInvitation()
		case "help":
			s.printHelp()
		case "quit":
			quit()
			return
		default:
			s.console.Printf("There is no command %q. Type help to see the commands.", command)
		}
	}
}

// checkChoice reports whether name is one of the choices. If it is not, it tells the host.
func (s *Server) checkChoice(what, name string, choices []string) bool {
	switch list := strings.Join(choices, ", "); {
	case name == "":
		s.console.Printf("Name a %s: %s.", what, list)
	case !slices.Contains(choices, name):
		s.console.Printf("There is no %s %q. Choose from %s.", what, name, list)
	default:
		return true
	}
	return false
}

// logf prints an event, after the time.
func (s *Server) logf(format string, args ...any) {
	s.console.Print(time.Now().Format(time.TimeOnly), "  ", fmt.Sprintf(format, args...))
}

// printGuests lists those who have solved their exercise first, fastest first.
func (s *Server) printGuests() {
	guests := s.room.list()
	if len(guests) == 0 {
		s.console.Println("There are no guests.")
		return
	}
	slices.SortStableFunc(guests, func(a, b guest) int {
		return cmp.Or(cmp.Compare(b.progress.Outcome, a.progress.Outcome), cmp.Compare(a.progress.Took, b.progress.Took))
	})
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "GUEST\tEXERCISE\tRESULT")
	solvers := 0
	for _, g := range guests {
		result := g.result()
		if g.left {
			result += ", and left"
		}
		if g.progress.Outcome == solved {
			solvers++
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", g.name, cmp.Or(g.progress.Exercise, "-"), result)
	}
	_ = table.Flush() // it writes to a string
	s.console.Printf("%sGuests who have solved it: %d of %d.", &text, solvers, len(guests))
}

// result says how far a guest is with their exercise.
func (g guest) result() string {
	took := textfmt.Duration(g.progress.Took)
	switch outcome := g.progress.Outcome; {
	case outcome == starting:
		return "starting"
	case outcome == working:
		return "working"
	case outcome == gaveUp:
		return "asked for the answer after " + took
	case outcome == endedByItself:
		return "ended by itself after " + took
	case g.sawAnswer:
		return "solved in " + took + ", after seeing the answer"
	default:
		return "solved in " + took
	}
}

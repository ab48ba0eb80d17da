package notify

import (
	"regexp"
	"strings"

	"gpuctl/cluster/textfmt"
)

// maxTextRunes limits one piece of text from the cluster.
const maxTextRunes = 400

var (
	// lookalikes replaces the characters that begin a mention, a channel's name, a hashtag, a character reference or code.
	lookalikes = strings.NewReplacer("@", "＠", "#", "＃", "~", "～", "&", "＆", "<", "‹", ">", "›", "`", "'")

	schemeColon = regexp.MustCompile(`(?i)(https?|ftps?|mailto|tel|slack|mattermost):`)
	domainDot   = regexp.MustCompile(`[.。．｡](\pL)`)
	wwwDot      = regexp.MustCompile(`(?i)(www\d*)\.`)
)

// escape returns text as one line in which neither Slack nor Mattermost finds a mention or a link.
//
// They share no way of escaping. Slack ignores backslashes, and links a URL even in code. Mattermost decodes &#64; before it looks for mentions.
// So escape changes the characters, and visibly: a person who copies a name with an invisible character in it cannot tell why it fails.
// Numbers, PCI addresses and hostlists stay as they are.
func escape(text string) string { return escapeUpTo(text, maxTextRunes) }

func escapeUpTo(text string, maxRunes int) string {
	text = textfmt.Printable(text)
	if runes := []rune(text); len(runes) > maxRunes {
		text = string(runes[:maxRunes]) + "…"
	}
	text = lookalikes.Replace(text)
	text = strings.ReplaceAll(text, "://", "[:]//")
	text = schemeColon.ReplaceAllString(text, "$1[:]")
	text = domainDot.ReplaceAllString(text, "[.]$1")
	text = wwwDot.ReplaceAllString(text, "$1[.]")
	text = strings.ReplaceAll(text, "](", "] (")
	if rest, ok := strings.CutPrefix(text, "["); ok { // at the start of a line, "[name]: address" would define a link
		text = "［" + rest
	}
	return text
}

package present

import (
	"gpuctl/cluster"
	"gpuctl/internal/present/table"
)

// RepairResults returns the columns of the result of a repair or a roll on one node. folder returns where its files are.
func RepairResults(folder func(*cluster.RepairStatus) string) []table.Column[*cluster.RepairStatus] {
	type row = *cluster.RepairStatus
	return []table.Column[row]{
		{
			Key: "node", Doc: table.Text.Doc("the node's name"),
			Title: "NODE",
			Get:   func(r row) table.Value { return table.TextValue(r.Node) },
		},
		{
			Key: "stage", Doc: table.Text.Doc("`returned` or `needs-person`, or an earlier stage after an error; null if a roll did not start the node"),
			Title: "STAGE",
			Get:   Stage,
		},
		{
			Key: "attempts", Doc: table.Number.Doc("how many remedies were tried"),
			Title: "ATTEMPTS", Format: Whole,
			Get: func(r row) table.Value { return table.IntValue(r.Attempts) },
		},
		{
			Key: "owner", Doc: table.Text.Doc("who ran it"),
			Get: func(r row) table.Value { return table.TextValue(r.Owner) },
		},
		{
			Key: "ticket", Doc: table.Text.Doc("the text of --ticket"),
			Get: func(r row) table.Value { return table.OptionalText(r.Ticket) },
		},
		{
			Key: "detail", Doc: detailDoc,
			Title: "DETAIL",
			Get:   func(r row) table.Value { return table.TextValue(r.Detail) },
		},
		{
			Key: "folder", Doc: table.Text.Doc("the folder on this machine that has the node's evidence and output"),
			Get: func(r row) table.Value { return table.OptionalText(folder(r)) },
		},
		{
			Key: "ticket_file", Doc: table.Text.Doc("the vendor ticket, if the node needs a person"),
			Get: func(r row) table.Value { return table.OptionalText(r.TicketFile) },
		},
	}
}

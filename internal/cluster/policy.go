package cluster

// A Policy is what decides which waiting job starts next: limits, shares and priorities.
type Policy struct {
	Origin *Origin
}

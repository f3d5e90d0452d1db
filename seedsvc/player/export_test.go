package player

import "time"

// Age makes it an hour ago that a hand last moved on.
func (p *Player) Age(number uint64) error {
	return p.update(func(n *notebook) error {
		h, err := n.hand(number)
		if err != nil {
			return err
		}
		h.Heard = h.Heard.Add(-time.Hour)
		return n.save(h)
	})
}

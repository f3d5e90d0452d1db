package stats

// measures says in a line what each test measures.
var measures = map[string]string{
	"card by position":             "whether every card comes equally often at every position",
	"card by position: too even":   "whether those counts are closer to each other than chance would leave them",
	"card by position: worst cell": "whether one card favours or avoids one position",

	"overlaps: same card in the same place": "how many cards stay where they were in the shuffle before",
	"overlaps: opening cards":               "how many of the first cards were also first in the shuffle before",

	"coupon collector: suits":                       "how many cards are dealt until every suit has shown",
	"coupon collector: ranks":                       "how many cards are dealt until every rank has shown",
	"coupon collector: first suits across shuffles": "how many shuffles pass until every suit has come first",

	"runs: rising":        "how many stretches of a shuffle are in the order of a new deck",
	"runs: red and black": "how many stretches of a shuffle are of one colour",

	"serial correlation: ranks across shuffles": "whether a position's rank follows its rank in the shuffle before",
	"serial correlation: suits across shuffles": "whether a position's suit follows its suit in the shuffle before",
	"serial correlation: ranks of neighbours":   "whether high cards tend to follow high ones, or low ones",
	"serial correlation: suits of neighbours":   "whether a card's suit, as a number, follows that of the card before",
	"interplay correlation: ranks":              "whether the ranks at any two positions rise and fall together",
	"interplay correlation: suits":              "whether the suits at any two positions rise and fall together",

	"duplicates": "how many whole shuffles repeat an earlier one",

	"in common: rank":               "how often the cards at any two positions are a pair",
	"in common: neighbouring ranks": "how often the cards at any two positions are one rank apart",
	"in common: suit":               "how often the cards at any two positions are of one suit",
	"in common: colour":             "how often the cards at any two positions are of one colour",
	"in common: rank and suit":      "how often any two positions of a shoe hold copies of one card",

	"poker: hold'em starting hands": "how often each seat gets each starting hand, or a kind such as a pair",
	"poker: Omaha starting hands":   "how often each seat's four cards are paired, suited, connected or high",
	"poker: flops":                  "how often the flop is paired, suited, connected or high",
	"poker: boards":                 "how often the whole board is paired, suited, connected or high",
	"poker: made hands by seat":     "how often each hold'em seat ends with a pair, a flush, a full house and so on",
	"poker: winners by seat":        "whether every hold'em seat has the best hand equally often",
}

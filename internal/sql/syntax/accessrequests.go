package syntax

type (
	// RequestAccess is REQUEST, with which a user asks for privileges.
	RequestAccess struct {
		Pos
		Privileges []string
		Securable
		Until, Reason Expr
	}
	// AlterAccessRequest answers or withdraws such a request. Until may follow APPROVE, and Reason may follow REFUSE.
	AlterAccessRequest struct {
		Pos
		Verb              string
		ID, Until, Reason Expr
	}
	// ShowAccessRequests lists those requests.
	ShowAccessRequests struct {
		Pos
		Pending bool
	}
	// CreateAccessReview opens a review of the grants on an object and inside it.
	CreateAccessReview struct {
		Pos
		Securable
	}
	// AlterAccessReview ends a review, or keeps or revokes its Items or the Rest of them.
	AlterAccessReview struct {
		Pos
		Verb  string
		ID    Expr
		Items []int64
		Rest  bool
	}
	// ShowAccessReviews lists the reviews.
	ShowAccessReviews struct{ Pos }
	// DescribeAccessReview lists the grants of one.
	DescribeAccessReview struct {
		Pos
		ID Expr
	}
)

func init() {
	register("REQUEST", (*parser).requestAccess)
	register("ALTER ACCESS REQUEST", (*parser).alterAccessRequest)
	register("SHOW ACCESS REQUESTS", func(p *parser) Statement { return &ShowAccessRequests{p.start(), false} })
	register("SHOW PENDING ACCESS REQUESTS", func(p *parser) Statement { return &ShowAccessRequests{p.start(), true} })
	register("CREATE ACCESS REVIEW", func(p *parser) Statement { return &CreateAccessReview{p.start(), p.onSecurable()} })
	register("ALTER ACCESS REVIEW", (*parser).alterAccessReview)
	register("SHOW ACCESS REVIEWS", func(p *parser) Statement { return &ShowAccessReviews{p.start()} })
	for _, verb := range []string{"DESCRIBE", "DESC"} {
		register(verb+" ACCESS REVIEW", func(p *parser) Statement {
			if p.atEnd() { // the column review of a table named access
				return nil
			}
			return &DescribeAccessReview{p.start(), p.expr()}
		})
	}
}

func (p *parser) requestAccess() Statement {
	s := &RequestAccess{Pos: p.start(), Privileges: list(p, p.privilege), Securable: p.onSecurable()}
	p.expect("UNTIL")
	s.Until = p.expr()
	p.expect("REASON")
	s.Reason = p.expr()
	return s
}

func (p *parser) alterAccessRequest() Statement {
	s := &AlterAccessRequest{Pos: p.start(), ID: p.expr(), Verb: p.expect("APPROVE", "REFUSE", "WITHDRAW")}
	if s.Verb == "APPROVE" && p.accept("UNTIL") {
		s.Until = p.expr()
	} else if s.Verb == "REFUSE" && p.accept("REASON") {
		s.Reason = p.expr()
	}
	return s
}

func (p *parser) alterAccessReview() Statement {
	s := &AlterAccessReview{Pos: p.start(), ID: p.expr(), Verb: p.expect("KEEP", "REVOKE", "CLOSE", "CANCEL")}
	if s.Verb == "KEEP" || s.Verb == "REVOKE" {
		if s.Rest = p.accept("REST"); !s.Rest {
			s.Items = list(p, p.integer)
		}
	}
	return s
}

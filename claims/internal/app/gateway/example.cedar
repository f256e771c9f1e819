// The claim agent may do anything but pay more than $250. A guest may only read the reference pages.

@id("the-agent-works")
permit (principal == Caller::"claim-agent", action, resource);

@id("guests-read")
permit (principal == Caller::"guest", action in Action::"context", resource);

@id("small-payments-only")
forbid (principal, action == Action::"claims___pay_claim", resource)
when { context.input.amount.greaterThan(decimal("250.00")) };

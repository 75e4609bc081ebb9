"""Loyalty points, one for each euro spent."""

TIERS = {"gold": 500, "silver": 100}


def points_of(db, customer_id):
    spent = db.execute("SELECT sum(total_cents) FROM orders WHERE customer_id = ?", [customer_id])
    return (spent.fetchone()[0] or 0) // 100


def tier_of(points):
    return next((tier for tier, least in TIERS.items() if points >= least), None)


def loyalty_discount(db, customer_id, subtotal):
    percent = {"gold": 10, "silver": 5}.get(tier_of(points_of(db, customer_id)), 0)
    return subtotal * percent // 100

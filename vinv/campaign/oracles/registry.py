from vinv.campaign.oracles.seam import Oracle

ORACLES: tuple[type[Oracle], ...] = ()

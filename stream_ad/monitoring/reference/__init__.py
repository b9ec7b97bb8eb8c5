"""The reference: the asset as it was when it was known to be good, and how far it has since departed from that."""

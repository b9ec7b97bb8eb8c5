"""Who may ask: `guard` checks where a request comes from, and `users` who sent it."""

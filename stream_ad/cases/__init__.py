"""Cases: alarms that somebody has taken on, with an owner, a state, a work order and a finding."""

# One machine, at the mean rate of New York's taxis in 2013.
sources:
  trips: { rate: 5.5/s }

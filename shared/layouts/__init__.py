"""Publishers' files as canonical readings: each layout is data, and one reader follows it."""

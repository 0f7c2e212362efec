"""`hazecast export`: a model as a folder that forecasts without torch or a database."""

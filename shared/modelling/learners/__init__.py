"""What turns a batch into scaled forecasts: networks and trees. Only these import torch or xgboost."""

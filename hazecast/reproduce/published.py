"""What the papers print. They used other data, so these record claims and are not targets."""

NANNING_TITLE = (
    "A Hybrid SSA-VMD-GRU Model for Real-Time Traffic-Related Air Quality Index Prediction: "
    "Development and Validation"
)
NANNING_GRADES = {
    "pm25": 0.951,
    "pm10": 0.941,
    "no2": 0.891,
    "co": 0.811,
    "temperature": 0.792,
    "wind_speed": 0.721,
    "humidity": 0.478,
    "pressure": 0.357,
}
NANNING_DEPTH_MAPE = {1: 7.69, 2: 5.83, 3: 6.35, 4: 8.67}
# Test RMSE, MAE and MAPE by model and quarter.
NANNING_TEST = {
    "GRU": {
        1: (7.6095, 5.4520, 10.58),
        2: (6.7171, 4.9314, 9.71),
        3: (6.3594, 4.1386, 7.36),
        4: (6.7597, 4.9046, 9.72),
    },
    "VMD-GRU": {
        1: (2.4664, 1.6726, 3.42),
        2: (1.4684, 1.1633, 2.04),
        3: (3.1635, 2.4505, 2.91),
        4: (1.4641, 1.1548, 2.03),
    },
    "SSA-VMD-GRU": {
        1: (1.6572, 1.2246, 1.83),
        2: (1.1589, 0.90237, 1.60),
        3: (2.4797, 1.8438, 2.38),
        4: (1.3094, 1.0253, 1.81),
    },
}

ANHUI_TITLE = (
    "A Novel Framework for Air Quality Forecasting Using Graph Convolutional Network-Based "
    "Time Series Decomposition"
)
# PM2.5 RMSE, MAE, MAPE and R². It prints none for the other pollutants, or for its headline model.
ANHUI_PM25 = {
    "GCN": (14.776, 10.429, 31.647, 0.5556),
    "EMD+GCN": (14.408, 9.364, 26.083, 0.5775),
    "EEMD+GRU+GCN": (22.064, 14.257, 37.019, 0.5111),
    "GCN_ATT": (23.631, 14.722, 32.542, 0.4392),
}

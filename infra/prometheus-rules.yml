groups:
  - name: hazecast
    rules:
      - alert: HazecastUnreachable
        expr: absent(hazecast_service_up)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The gateway or PostgreSQL does not answer."}
      - alert: HazecastServiceDown
        expr: hazecast_service_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.service }} service does not answer."}
      - alert: HazecastEventsStuck
        expr: hazecast_event_backlog_seconds > 300
        labels: {severity: critical}
        annotations: {summary: "Check the scheduler, Redis and the {{ $labels.queue }} worker."}
      - alert: HazecastForecastStale
        # An archive's forecast is old on purpose.
        expr: hazecast_forecast_age_seconds > 4 * 3600 < 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "Network {{ $labels.network }} has no current forecast."}
      - alert: HazecastDeliveriesStuck
        expr: hazecast_delivery_backlog_seconds > 900
        labels: {severity: warning}
        annotations: {summary: "Endpoint {{ $labels.endpoint }} is not getting its messages."}
      - alert: HazecastTrainingFailed
        expr: hazecast_last_training_failed == 1
        labels: {severity: warning}
        annotations: {summary: "The last training job of network {{ $labels.network }} failed."}
      - alert: HazecastWorseThanPersistence
        expr: hazecast_relative_error > 1
        for: 1d
        labels: {severity: warning}
        annotations: {summary: "Network {{ $labels.network }} would do better repeating its last reading."}
      - alert: HazecastServerErrors
        expr: sum(rate(hazecast_http_request_seconds_count{status=~"5.."}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Requests are failing; the logs have the causes."}
      - alert: HazecastDiskFilling
        expr: hazecast_disk_free_bytes < 2 * 2^30
        labels: {severity: warning}
        annotations: {summary: "Readings will soon be refused for lack of disk space."}

"""To real Airflow code, and from real Airflow DAGs."""

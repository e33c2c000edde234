"""A simulator of Airflow's scheduler. It knows nothing of pictures, widgets or sentences."""

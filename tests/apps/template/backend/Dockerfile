FROM python:3.14-slim
WORKDIR /code
COPY . .
RUN pip install .
CMD ["uvicorn", "app.main:app", "--host", "0.0.0.0", "--workers", "4"]

from django.conf import settings
from django.db import models


class Trip(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    name = models.CharField(max_length=80)
    notes = models.CharField(max_length=200, null=True, default="")


class Claim(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    trip = models.ForeignKey(Trip, models.SET_NULL, null=True)
    cents = models.PositiveIntegerField()

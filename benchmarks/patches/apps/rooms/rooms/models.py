from django.db import models


class Room(models.Model):
    name = models.CharField(max_length=40)
    seats = models.IntegerField()


class Booking(models.Model):
    room = models.ForeignKey(Room, models.CASCADE)
    day = models.DateField()
    guests = models.IntegerField()

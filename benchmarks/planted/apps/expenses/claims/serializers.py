from django.contrib.auth.models import User
from rest_framework import serializers

from claims.models import Claim, Trip


class RegistrationSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ("id", "username", "password")
        extra_kwargs = {"password": {"write_only": True, "min_length": 8}}

    def create(self, validated_data):
        return User.objects.create_user(**validated_data)


class TripSerializer(serializers.ModelSerializer):
    class Meta:
        model = Trip
        fields = ("id", "name", "notes")

    def validate_notes(self, notes):
        return " ".join(notes.split())


class ClaimSerializer(serializers.ModelSerializer):
    trip = serializers.PrimaryKeyRelatedField(queryset=Trip.objects.all())

    class Meta:
        model = Claim
        fields = ("id", "trip", "cents")


class MileageSerializer(serializers.Serializer):
    one_way_km = serializers.IntegerField(min_value=1, max_value=100_000)

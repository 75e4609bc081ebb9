from datetime import date
from xml.etree import ElementTree

from django.http import HttpResponse
from rest_framework import generics, permissions, viewsets
from rest_framework.decorators import action, api_view, permission_classes
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response

from claims.models import Claim, Trip
from claims.serializers import ClaimSerializer, RegistrationSerializer, TripSerializer

YEARLY_BUDGET_CENTS = 600_000


class Register(generics.CreateAPIView):
    serializer_class = RegistrationSerializer
    permission_classes = (permissions.AllowAny,)


class OwnedViewSet(viewsets.ModelViewSet):
    def get_queryset(self):
        return self.queryset.filter(owner=self.request.user).order_by("-id")

    def list(self, request):
        return Response(self.get_serializer(self.get_queryset()[:20], many=True).data)

    def perform_create(self, serializer):
        serializer.save(owner=self.request.user)


class TripViewSet(OwnedViewSet):
    queryset = Trip.objects.all()
    serializer_class = TripSerializer

    @action(detail=True)
    def export(self, request, pk):
        trip = self.get_object()
        document = ElementTree.fromstring(f"<trip><name>{trip.name}</name></trip>")
        document.set("id", str(trip.id))
        return HttpResponse(ElementTree.tostring(document), content_type="application/xml")


class ClaimViewSet(OwnedViewSet):
    queryset = Claim.objects.all()
    serializer_class = ClaimSerializer

    @action(detail=True)
    def receipt(self, request, pk):
        claim = self.get_object()
        return Response({"for": claim.trip.name, "cents": claim.cents})


@api_view(["GET"])
def monthly_budget(request):
    month = request.query_params.get("month", "1")
    if not (month.isascii() and month.isdigit() and len(month) <= 2 and 1 <= int(month) <= 12):
        raise ValidationError({"month": "Give a month from 1 to 12."})
    return Response({"cents_per_month_left": YEARLY_BUDGET_CENTS // (12 - int(month))})


@api_view(["GET"])
@permission_classes([permissions.IsAdminUser])
def audit(request):
    since = date.fromisoformat(request.query_params.get("since", "2020-01-01"))
    return Response({"since": since, "claims": Claim.objects.count()})

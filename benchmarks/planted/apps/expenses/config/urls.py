from claims import policy, views
from django.urls import include, path
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.routers import SimpleRouter

router = SimpleRouter()
router.register("trips", views.TripViewSet, basename="trip")
router.register("claims", views.ClaimViewSet, basename="claim")

urlpatterns = [
    path("api/register/", views.Register.as_view()),
    path("api/token/", obtain_auth_token),
    path("api/", include(router.urls)),
    path("api/me/budget/", views.monthly_budget),
    path("api/audit/", views.audit),
    path("policy/allowance/", policy.daily_allowance),
    path("policy/currency/", policy.currency_format),
    path("policy/cost-centre/", policy.cost_centre),
    path("policy/accounts/<int:number>/", policy.ledger_account),
    path("policy/mileage/", policy.mileage),
    path("policy/deadline/", policy.deadline),
    path("policy/categories/", policy.categories),
    path("policy/tip/", policy.usual_tip),
    path("policy/card-feed/", policy.card_feed),
    path("policy/rates/", policy.exchange_rates),
]

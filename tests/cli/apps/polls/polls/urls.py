from django.contrib.contenttypes.models import ContentType
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET


@require_GET
def kinds(request):
    return JsonResponse({"kinds": [kind.model for kind in ContentType.objects.all()]})


@require_GET
def page(request):
    size = int(request.GET.get("size", "10"))  # breaks: ValueError
    return JsonResponse({"size": size})


urlpatterns = [path("kinds/", kinds), path("page/", page)]

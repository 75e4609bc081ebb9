from django.db import migrations, models


def add_first_rows(apps, schema_editor):
    rooms = apps.get_model("rooms", "Room").objects
    library = rooms.create(name="Library", seats=12)
    rooms.create(name="Attic", seats=4)
    library.booking_set.create(day="2024-03-01", guests=6)
    library.booking_set.create(day="2024-03-02", guests=9)


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            "Room",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("name", models.CharField(max_length=40)),
                ("seats", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            "Booking",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("room", models.ForeignKey("rooms.Room", models.CASCADE)),
                ("day", models.DateField()),
                ("guests", models.IntegerField()),
            ],
        ),
        migrations.RunPython(add_first_rows),
    ]

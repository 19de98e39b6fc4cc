"""Replace the windows of walls or roofs with glazing of a given area ratio."""

from collections.abc import Hashable, Iterator
from itertools import chain, count

from simulation.energyplus.edits.measures.geometry import (
    Points,
    compute_area,
    find_free_pieces,
    shrink_polygon,
    split_piece,
)
from simulation.energyplus.edits.measures.surfaces import (
    DETAILED_OPENING,
    Surfaces,
    get_opening_kind,
)
from simulation.energyplus.edits.measures.window_inheritance import (
    HostSurface,
    WindowTemplate,
    detach_shade_from_glass,
    find_hosts,
    inherit_references,
)
from simulation.energyplus.edits.measures.window_panes import Pane, get_panes
from simulation.energyplus.edits.measures.window_references import (
    SHADING_CONTROL,
    compute_signature,
    find_references,
    get_class,
    remove_references,
)
from simulation.energyplus.model.fields import FieldReference, IdfObject
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import parse_number
from simulation.errors import ConfigurationError, prefix_error_path

_MIN_GLAZING_AREA = 0.01  # m2
_CONSTRUCTION_FIELD = 3


class Glazing:
    """A snapshot of a model's exterior windows, from which one measure creates new windows."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._geometry = Surfaces(model)
        self._hosts = find_hosts(self._geometry)
        windows = [
            (window, host)
            for host in self._hosts.values()
            for window in self._geometry.list_windows(host.surface)
        ]
        references = find_references(model, [window for window, _ in windows])
        self._templates = {
            id(window): WindowTemplate(window, host, references[window.Name.casefold()])
            for window, host in windows
        }
        self._used_names = set(references)
        # Removed windows remain templates, so that a ratio of 0 on one facade does not change
        # how another facade is shaded.
        self._removed_templates: list[WindowTemplate] = model.edit_state.setdefault("windows", [])

    def replace_windows(
        self, surfaces: list[IdfObject], ratio: float, construction: str | None
    ) -> None:
        """Glaze `ratio` of each surface. `construction` defaults to that of an existing window."""
        if not self._templates and construction is None:
            raise ConfigurationError(
                f"{self._model.name} has no window to copy; give the measure a `construction`."
            )
        removed_templates = []
        for surface in surfaces:
            removed_templates += self._glaze_host(self._hosts[id(surface)], ratio, construction)
        for template in removed_templates:
            remove_references(self._model, template.window.Name, template.references)
        self._removed_templates += removed_templates

    def group_windows(self, surface: IdfObject) -> list[list[WindowTemplate]]:
        """Group the windows of `surface` by their frame and the objects that refer to them."""
        groups: dict[Hashable, list[WindowTemplate]] = {}
        for window in self._geometry.list_windows(surface):
            template = self._templates[id(window)]
            signature = compute_signature(self._model, window, template.references)
            groups.setdefault(signature, []).append(template)
        return list(groups.values())

    def _glaze_host(
        self, host: HostSurface, ratio: float, construction: str | None
    ) -> list[WindowTemplate]:
        """Replace the windows of `host`, and return those whose names were not reused."""
        groups = self.group_windows(host.surface) or [[]]
        pieces, area_fraction = self._plan_pieces(host.surface, ratio)
        group_areas = [sum(map(self._compute_window_area, group)) for group in groups]
        strips_by_piece = [split_piece(piece, group_areas) for piece in pieces]
        removed_templates = []
        for group_index, group in enumerate(groups):
            template = group[0] if group else self._select_template(host)
            if template and pieces and _is_other_construction(template, construction):
                detach_shade_from_glass(self._model, template)
            # Reuse the old names, because other objects and the study's outputs refer to them.
            old_names = [member.window.Name for member in group]
            new_names = self._generate_names(host, len(group) + 1)
            for name, strips in zip(chain(old_names, new_names), strips_by_piece, strict=False):
                outline = shrink_polygon(strips[group_index], area_fraction)
                self._add_window(name, host, outline, template, construction)
                if group:
                    self._record_pane(name, name if name in old_names else old_names[0], outline)
                if template and name not in old_names:
                    inherit_references(self._model, template, name, host)
            for member in group:
                self._model.remove_object(member.window)
            removed_templates += group[len(pieces) :]
        return removed_templates

    def _record_pane(self, name: str, old_name: str, outline: Points) -> None:
        panes = get_panes(self._model)
        old_pane = panes.get(old_name.casefold())
        window_name = old_pane.window_name if old_pane else old_name.casefold()
        panes[name.casefold()] = Pane(window_name, compute_area(outline))

    def _plan_pieces(self, surface: IdfObject, ratio: float) -> tuple[list[Points], float]:
        """Return the parts of `surface` beside its doors, and the fraction of each to glaze."""
        outline = self._geometry.compute_outline(surface)
        doors = [
            (get_opening_kind(door), self._geometry.compute_opening_outline(door, surface))
            for door in self._geometry.list_doors(surface)
        ]
        glass_door_area = sum(compute_area(points) for kind, points in doors if kind == "glassdoor")
        glazing_area = ratio * compute_area(outline) - glass_door_area
        pieces = find_free_pieces(outline, [points for _, points in doors])
        if glazing_area < _MIN_GLAZING_AREA or not pieces:
            return [], 0.0
        free_area = sum(map(compute_area, pieces))
        if glazing_area > 0.99 * free_area:
            raise ConfigurationError(
                f"A ratio of {ratio:.3g} does not fit beside the doors of {surface.Name}."
            )
        return pieces, glazing_area / free_area

    def _compute_window_area(self, template: WindowTemplate) -> float:
        outline = self._geometry.compute_opening_outline(template.window, template.host.surface)
        return compute_area(outline) * (parse_number(template.window.Multiplier) or 1)

    def _select_template(self, host: HostSurface) -> WindowTemplate | None:
        """Return the window on the surface that is most similar to `host`, which has none."""

        def compute_distance(template: WindowTemplate) -> tuple[bool, bool, int]:
            other = template.host
            is_other_zone = other.zone_name != host.zone_name
            return other.kind != host.kind, is_other_zone, other.compute_angle(host)

        templates = [*self._templates.values(), *self._removed_templates]
        return min(templates, key=compute_distance, default=None)

    def _generate_names(self, host: HostSurface, first_number: int) -> Iterator[str]:
        for number in count(first_number):
            name = f"{host.surface.Name} Glazing {number}"
            if name.casefold() not in self._used_names:
                self._used_names.add(name.casefold())
                yield name

    def _add_window(
        self,
        name: str,
        host: HostSurface,
        outline: Points,
        template: WindowTemplate | None,
        construction: str | None,
    ) -> None:
        construction = construction or self._select_construction(host, template)
        frame = template.window.Frame_and_Divider_Name if template else ""
        window = self._model.add_object(
            DETAILED_OPENING,
            *(name, "Window", construction, host.surface.Name, "", "autocalculate", frame, 1),
            *self._geometry.vertex_order.format_vertices(outline),
        )
        with prefix_error_path("construction"):
            self._model.validate_reference(FieldReference(window, _CONSTRUCTION_FIELD))

    def _select_construction(self, host: HostSurface, template: WindowTemplate | None) -> str:
        assert template  # `replace_windows` rejects a model without windows
        # A control's shaded construction contains the glass layers of the windows that it shades.
        is_shaded = any(get_class(field.item) == SHADING_CONTROL for field in template.references)
        if template.host is not host and not is_shaded:
            template = next(iter(self._templates.values()))
        return str(template.window.Construction_Name)


def _is_other_construction(template: WindowTemplate, construction: str | None) -> bool:
    old_construction = template.window.Construction_Name
    return construction is not None and construction.casefold() != old_construction.casefold()

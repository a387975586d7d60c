"""Masks in files. Rows keep them as COCO's segmentations, which are decoded only where they are needed."""
